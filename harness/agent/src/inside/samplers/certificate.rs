//! A certificate's file.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use unkind_core::history::{Cadence, Sample};
use x509_parser::extensions::GeneralName;
use x509_parser::pem::Pem;
use x509_parser::time::ASN1Time;

use crate::sampling::schedule::{self, Samples};

pub fn samples(path: String, cadence: Cadence) -> Samples {
    let mut serial = None;
    schedule::sequential(cadence, move || {
        let file = std::fs::read(&path).with_context(|| path.clone());
        Ok(file
            .and_then(|file| describe(&file, ASN1Time::now().timestamp(), &mut serial))
            .unwrap_or_else(Sample::blind))
    })
}

fn describe(file: &[u8], now: i64, serial: &mut Option<String>) -> Result<Sample> {
    let pem = Pem::iter_from_buffer(file).next().context("the file holds no certificate")??;
    let certificate = pem.parse_x509()?;
    let (from, to) =
        (certificate.validity().not_before.timestamp(), certificate.validity().not_after.timestamp());
    let name = |name: &GeneralName| match name {
        GeneralName::DNSName(name) => Some(name.to_string()),
        GeneralName::IPAddress(bytes) => {
            <[u8; 4]>::try_from(*bytes).ok().map(|octets| Ipv4Addr::from(octets).to_string())
        }
        _ => None,
    };
    let extension = certificate.subject_alternative_name()?;
    let mut names: Vec<_> =
        extension.iter().flat_map(|names| &names.value.general_names).filter_map(name).collect();
    names.sort();
    let mut sample = Sample::default();
    sample.set("valid", (from..=to).contains(&now).to_string());
    sample.set("remaining", (to - now).max(0));
    sample.set("names", names.join(","));
    let current = certificate.raw_serial_as_string();
    if serial.replace(current.clone()).is_some_and(|before| before != current) {
        sample.count("renewals", &format!("the serial number is now {current}"));
    }
    Ok(sample)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expiry_and_renewal_are_seen() {
        let issue = || {
            rcgen::generate_simple_self_signed(["etcd".to_owned(), "127.0.0.1".to_owned()])
                .unwrap()
                .cert
                .pem()
        };
        let mut serial = None;
        let first = describe(issue().as_bytes(), ASN1Time::now().timestamp(), &mut serial).unwrap();
        assert_eq!(["valid", "names"].map(|name| first.gauges[name].to_string()), ["true", "127.0.0.1,etcd"]);
        let second = describe(issue().as_bytes(), i64::MAX, &mut serial).unwrap();
        assert_eq!(["valid", "remaining"].map(|name| second.gauges[name].to_string()), ["false", "0"]);
        assert_eq!((first.seen.len(), second.seen.len()), (0, 1));
    }
}
