//! A file's `explore` section, which asks for one of two searches.

use unkind_core::vocabulary::Shape;

use super::drive::Drive;
use super::fault_menu::FaultMenu;
use super::file::ExploreFile;
use super::tree::Node;
use super::validate::Validator;
use crate::actions::Action;

const OF_FAULTS: [&str; 5] = ["faults", "at-once", "shortest", "longest", "healed"];
const OF_CLIENT: [&str; 3] = ["steps", "settle", "within"];

#[derive(Debug)]
pub enum Exploration {
    Faults(FaultMenu),
    Client(Drive),
}

impl Exploration {
    pub fn actions(&self) -> Vec<&Action> {
        match self {
            Self::Faults(menu) => menu.faults.iter().map(|fault| &fault.action).collect(),
            Self::Client(drive) => drive.steps.iter().flat_map(|step| &step.actions).collect(),
        }
    }
}

impl Validator<'_> {
    pub fn exploration(&mut self, mut file: ExploreFile, root: &Node, shape: &Shape) -> Exploration {
        for key in
            ["steps", "matrix", "controls", "attempts"].into_iter().filter(|key| root.get(key).is_some())
        {
            self.refuse(root.place_of(key), format!("a file with `explore` has no `{key}`"));
        }
        let (node, client) = (root.near("explore"), file.client.take());
        let (strays, relation) =
            if client.is_some() { (&OF_FAULTS[..], "does not go") } else { (&OF_CLIENT[..], "goes") };
        for key in strays.iter().filter(|key| node.get(key).is_some()) {
            self.refuse(node.place_of(key), format!("`{key}` {relation} with `client`"));
        }
        match client {
            Some(client) => Exploration::Client(self.drive(client, file, root)),
            None => Exploration::Faults(self.fault_menu(file, root, shape)),
        }
    }
}
