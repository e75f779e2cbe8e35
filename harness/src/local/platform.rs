//! What a program was built for. This machine's platform need not be its engine's.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    pub system: System,
    pub cpu: Cpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    MacOs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    X86,
    Arm,
}

impl Platform {
    pub const HOST: Self = Self {
        system: if cfg!(target_os = "macos") { System::MacOs } else { System::Linux },
        cpu: if cfg!(target_arch = "aarch64") { Cpu::Arm } else { Cpu::X86 },
    };

    /// From the names that images, engines and downloads use.
    pub fn of_engine(system: &str, cpu: &str) -> Option<Self> {
        let cpu = [Cpu::X86, Cpu::Arm].into_iter().find(|known| known.name() == cpu)?;
        (system == System::Linux.name()).then_some(Self { system: System::Linux, cpu })
    }
}

impl System {
    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::MacOs => "darwin",
        }
    }
}

impl Cpu {
    pub fn name(self) -> &'static str {
        match self {
            Self::X86 => "amd64",
            Self::Arm => "arm64",
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.system.name(), self.cpu.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_linux_on_two_processors_can_run_nodes() {
        assert_eq!(Platform::of_engine("linux", "arm64").unwrap().to_string(), "linux-arm64");
        assert_eq!(Platform::of_engine("linux", "s390x"), None);
        assert_eq!(Platform::of_engine("windows", "amd64"), None);
    }
}
