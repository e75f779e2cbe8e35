//! The one container in which images are built, and out of which files are copied.

use std::path::Path;

use anyhow::Result;
use unkind_agent::wait::seconds;

use crate::engine::{EMPTY_IMAGE, Engine, HOME_LABEL, IMAGE_LABEL, Owned, OwnedKind};
use crate::local::{Home, Lock, PROXY_VARIABLES, Program};

pub struct BuildContainer<'a> {
    engine: &'a dyn Engine,
    home: &'a Home,
    container: String,
    _lock: Lock,
}

impl<'a> BuildContainer<'a> {
    pub async fn enter(engine: &'a dyn Engine, home: &'a Home) -> Result<Self> {
        let lock = home.lock("build").await?;
        let container = format!("unkind-build-{}", home.id());
        let entered = Self { engine, home, container, _lock: lock };
        // A cancelled build leaves its container behind.
        entered.clear().await?;
        Ok(entered)
    }

    /// Removes the container, and passes on the outcome of the work in it.
    pub async fn leave<T>(self, outcome: Result<T>) -> Result<T> {
        let cleared = self.clear().await;
        outcome.and_then(|value| cleared.map(|()| value))
    }

    async fn clear(&self) -> Result<()> {
        let container = Owned { kind: OwnedKind::Container, name: self.container.clone(), slot: None };
        self.engine.remove(&[container]).await
    }

    fn docker(&self, verb: &str) -> Program {
        self.engine
            .cli()
            .args([verb, "--name", &self.container, "--label", &self.label()])
            .args(["--network", "none", "--userns", "host", "--pull", "never", "--log-driver", "none"])
            .limit(seconds(900))
    }

    fn label(&self) -> String {
        format!("{HOME_LABEL}={}", self.home.id())
    }

    /// `sh` with these arguments in an image, with `/recipes`, an empty `/build`, and each folder as `/parts/NAME`.
    pub async fn shell(&self, image: &str, parts: &[(&str, &Path)], arguments: &[&str]) -> Result<Program> {
        // Unlike `--volume`, these do not become volumes of the committed image.
        let mount = |path| self.engine.endpoint().brand().anonymous_volume(path, &[self.label()]);
        let create =
            self.docker("create").arg("--privileged").args(["/build", "/recipes", "/parts"].map(mount));
        // Otherwise the client adds the user's proxies, and a commit keeps them.
        let create = create.args(PROXY_VARIABLES.map(|name| format!("--env={name}=")));
        create.args([image, "sh"]).args(arguments).run().await?;
        let recipes = self.home.recipes()?;
        let parts = parts.iter().map(|(name, folder)| (*folder, format!("/parts/{name}")));
        for (folder, path) in Vec::from_iter(parts.chain([(&*recipes, "/recipes".to_owned())])) {
            let copy =
                self.engine.cli().arg("cp").arg(folder.join(".")).arg(format!("{}:{path}", self.container));
            copy.limit(seconds(900)).run().await?;
        }
        Ok(self.engine.cli().args(["start", "--attach", &self.container]).limit(seconds(900)))
    }

    /// A script in an image, whatever its entrypoint is, with `word` as `$0`.
    pub fn script(&self, image: &str, script: &str, word: &str) -> Program {
        self.docker("run").args(["--entrypoint=sh", image, "-c", script, word])
    }

    /// Runs a program that needs no other file, and gives what it prints.
    pub async fn run_alone(&self, program: &Path, arguments: &[&str]) -> Result<String> {
        self.docker("create").args([EMPTY_IMAGE, "/program"]).args(arguments).run().await?;
        self.engine.cli().arg("cp").arg(program).arg(format!("{}:/program", self.container)).run().await?;
        self.engine.cli().args(["start", "--attach", &self.container]).run().await
    }

    /// Runs a `shell`, and keeps its files as an image with these Dockerfile instructions.
    pub async fn commit(&self, shell: Program, name: &str, changes: &[&str]) -> Result<()> {
        shell.run().await?;
        // With the home label, any container of this image would look like one of ours.
        let labels = format!("--change=LABEL {IMAGE_LABEL}=1 {HOME_LABEL}=\"\"");
        let changes: Vec<_> = changes.iter().map(|change| format!("--change={change}")).collect();
        let commit = self.engine.cli().args(["commit", &labels]).args(changes);
        commit.args([&self.container, name]).limit(seconds(900)).run().await.map(drop)
    }

    /// Copies the named files out of one folder of an image, which is never started.
    pub async fn copy_out(&self, image: &str, from: &str, names: &[&str], to: &Path) -> Result<()> {
        self.docker("create").args([image, "never-run"]).run().await?;
        for name in names {
            let file = format!("{}:{from}/{name}", self.container);
            self.engine
                .cli()
                .args(self.engine.endpoint().brand().copy_out())
                .arg(file)
                .arg(to.join(name))
                .run()
                .await?;
        }
        Ok(())
    }
}
