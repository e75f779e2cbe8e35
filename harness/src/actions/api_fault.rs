//! Faults on one client's calls to the API server.

use std::time::Duration;

use unkind_agent::protocol::api_proxy::{self, Choice, Effect};
use unkind_core::vocabulary::{Calls, Client, Verb};

use super::prelude::*;

/// Time for an idle watch to hear of a fault or of its heal.
const NOTICE: Duration = Duration::from_millis(60);

/// Hits one client's calls to the API server, and nobody else's. Give one of the last six options. The run is
/// inconclusive if the fault never hits a call.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ApiFault {
    /// `{pods: SELECTOR}`, or a component as in `{component: kube-scheduler}`.
    pub client: Client,
    /// All by default.
    #[serde(default)]
    verbs: Vec<Verb>,
    /// As in `pods`, `pods/binding` and `deployments.apps`. All by default.
    #[serde(default)]
    resource: Vec<ResourceName>,
    /// The object's name.
    name: Option<Name>,
    /// Every namespace by default.
    namespace: Option<Name>,
    /// Only this one of those calls, counted from the fault's start.
    nth: Option<Count>,
    /// Only this share of them, evenly spread and starting with the first.
    share: Option<Percent>,
    /// They wait this long before they go on.
    delay: Option<Span>,
    /// They get this answer, from 400 to 599, and never arrive.
    status: Option<u16>,
    /// The server acts, and the call breaks off before the client hears.
    #[serde(default)]
    lose_reply: bool,
    /// The server acts, and the client is killed before it hears.
    #[serde(default)]
    crash_client: bool,
    /// Watches stay open and fall silent. The heal delivers what was held.
    #[serde(default)]
    stall_watches: bool,
    /// The same, but the heal ends them as too old, so the client lists and never sees what came between.
    #[serde(default)]
    skip_events: bool,
}

impl ApiFault {
    fn effect(&self) -> Result<Effect> {
        let given = [
            self.delay.map(|Span(delay)| Effect::Delay(delay)),
            self.status.map(Effect::Status),
            self.lose_reply.then_some(Effect::LoseReply),
            self.crash_client.then_some(Effect::CrashClient),
            self.stall_watches.then_some(Effect::StallWatches),
            self.skip_events.then_some(Effect::SkipEvents),
        ];
        match Vec::from_iter(given.into_iter().flatten())[..] {
            [effect] => Ok(effect),
            _ => anyhow::bail!(
                "give exactly one of `delay`, `status`, `lose-reply`, `crash-client`, `stall-watches` and `skip-events`"
            ),
        }
    }

    fn choice(&self) -> Result<Choice> {
        match (self.nth, self.share) {
            (Some(_), Some(_)) => anyhow::bail!("give `nth` or `share`, not both"),
            (Some(Count(nth)), None) => Ok(Choice::Nth(nth)),
            (None, share) => Ok(Choice::Share(share.map_or(1.0, |Percent(share)| share / 100.0))),
        }
    }

    fn calls(&self) -> Calls {
        Calls {
            client: self.client.clone(),
            verbs: self.verbs.clone(),
            resource: self.resource.clone(),
            name: self.name.clone(),
            namespace: self.namespace.clone(),
        }
    }
}

#[async_trait]
impl Act for ApiFault {
    fn validate(&self, _: &Scope) -> Result<()> {
        let effect = self.effect()?;
        ensure!(self.choice()? != Choice::Share(0.0), "a `share` of 0% hits nothing");
        ensure!(effect != Effect::Delay(Duration::ZERO), "`delay` must be more than 0");
        ensure!(
            self.status.is_none_or(|status| (400..600).contains(&status)),
            "`status` must be from 400 to 599"
        );
        ensure!(
            !effect.silences() || self.verbs.iter().all(|verb| *verb == Verb::Watch),
            "only a watch can fall silent, so leave out `verbs`"
        );
        self.client.validate()
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (proxy, id) = (stage.cluster.api_proxy.clone(), stage.cluster.machines.serial());
        let (effect, choice) = (self.effect()?, self.choice()?);
        proxy.arm(&api_proxy::ApiFault { id, calls: self.calls(), choice, effect }).await?;
        let notice = if effect.silences() { NOTICE } else { Duration::ZERO };
        tokio::time::sleep(notice).await;
        let which = if effect.silences() { "watches" } else { "calls" };
        let done = Done::new(format!("{which} of {}: {effect}", self.client));
        Ok(done.shown_by([Proof::Met(id, self.client.clone())]).healed_by(async move {
            proxy.disarm(id).await?;
            tokio::time::sleep(notice).await;
            Ok(format!("it hit {} of the {which}", proxy.meetings(id).await?.hit))
        }))
    }
}
