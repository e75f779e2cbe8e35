//! Versions as people write them, and conditions on versions.

use std::fmt;
use std::str::FromStr;

use semver::{Version, VersionReq};

use super::values::scalar;

/// An exact version, or a minor one that stands for its newest patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VersionRequest {
    pub major: u64,
    pub minor: u64,
    pub patch: Option<u64>,
}
scalar!(VersionRequest, "version");

impl FromStr for VersionRequest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.trim().trim_start_matches(['v', 'V']).split('.');
        match parts.map(str::parse).collect::<Result<Vec<u64>, _>>().as_deref() {
            Ok(&[major, minor]) => Ok(Self { major, minor, patch: None }),
            Ok(&[major, minor, patch]) => Ok(Self { major, minor, patch: Some(patch) }),
            _ => Err(format!("`{text}` is not a version such as `1.34` or `1.34.3`")),
        }
    }
}

impl fmt::Display for VersionRequest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.iter().try_for_each(|patch| write!(f, ".{patch}"))
    }
}

impl From<&Version> for VersionRequest {
    fn from(version: &Version) -> Self {
        Self { major: version.major, minor: version.minor, patch: Some(version.patch) }
    }
}

impl VersionRequest {
    pub fn covers(&self, version: &Version) -> bool {
        (self.major, self.minor) == (version.major, version.minor)
            && self.patch.is_none_or(|patch| patch == version.patch)
    }

    pub fn earliest(&self) -> Version {
        Version::new(self.major, self.minor, self.patch.unwrap_or(0))
    }
}

/// Comparisons that must all hold: `<1.31`, `>=1.30, <1.32.3`, or a bare `1.30`.
#[derive(Clone, Debug)]
pub struct Versions(VersionReq);

impl FromStr for Versions {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refusal = || format!("`{text}` is not a condition such as `1.30` or `\"<1.31\"`");
        let comparison = |part: &str| {
            let version = part.trim_start_matches([' ', '<', '>', '=']);
            let operator = part.strip_suffix(version).unwrap_or_default().trim();
            // Left bare, semver would read `1.30` as "1.30 or any later 1.x".
            let operator = if operator.is_empty() { "=" } else { operator };
            Some(format!("{operator}{}", version.parse::<VersionRequest>().ok()?))
        };
        let comparisons: Option<Vec<_>> = text.split(',').map(comparison).collect();
        comparisons.ok_or_else(refusal)?.join(",").parse().map(Self).map_err(|_| refusal())
    }
}

impl Versions {
    pub fn matches(&self, version: &Version) -> bool {
        self.0.matches(version)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_minor_version_in_a_condition_means_any_patch(
            named in 20..40u64, minor in 20..40u64, patch in 0..20u64, prefix in "v?"
        ) {
            let holds = |operator: &str| {
                let condition: Versions = format!("{operator}{prefix}1.{named}").parse().unwrap();
                condition.matches(&Version::new(1, minor, patch))
            };
            prop_assert_eq!(holds(""), minor == named);
            prop_assert_eq!(holds("<"), minor < named);
            prop_assert_eq!(holds("<= "), minor <= named);
            prop_assert_eq!(holds(">"), minor > named);
            prop_assert_eq!(holds(">="), minor >= named);
        }

        #[test]
        fn what_parses_as_a_version_survives_printing(text in "v?[0-9.]{0,8}|\\PC{0,8}") {
            if let Ok(wanted) = text.parse::<VersionRequest>() {
                prop_assert_eq!(wanted.to_string().parse(), Ok(wanted));
                prop_assert!(text.parse::<Versions>().unwrap().matches(&wanted.earliest()));
            }
        }
    }
}
