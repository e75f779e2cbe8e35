//! What a certificate on a machine says.

use std::net::IpAddr;

use anyhow::{Context, Result};
use jiff::Timestamp;
use unkind_core::vocabulary::CertificateFile;
use x509_parser::extensions::GeneralName;

use crate::cluster::Machine;
use crate::cluster::pki::{self, Identity};

pub async fn read_certificate(machine: &Machine, file: CertificateFile) -> Result<Identity> {
    let path = format!("{}/{}.crt", pki::FOLDER, file.stem());
    let files = machine.read(&[&path]).await?;
    let text = files.text(&path).with_context(|| format!("{} has no {path}", machine.host))?;
    let (_, pem) = x509_parser::pem::parse_x509_pem(text.as_bytes())
        .map_err(|error| anyhow::anyhow!("{path}: {error}"))?;
    let certificate = pem.parse_x509()?;
    let host = |name: &GeneralName| match name {
        GeneralName::DNSName(name) => Some(name.to_string()),
        GeneralName::IPAddress(bytes) => {
            let address = <[u8; 4]>::try_from(*bytes)
                .map(IpAddr::from)
                .or(<[u8; 16]>::try_from(*bytes).map(IpAddr::from));
            address.ok().map(|address| address.to_string())
        }
        _ => None,
    };
    let (subject, names) = (certificate.subject(), certificate.subject_alternative_name()?);
    Ok(Identity {
        name: subject.iter_common_name().find_map(|name| name.as_str().ok()).unwrap_or_default().to_owned(),
        organization: subject.iter_organization().find_map(|name| name.as_str().ok()).map(str::to_owned),
        hosts: names.iter().flat_map(|names| &names.value.general_names).filter_map(host).collect(),
        expires: Timestamp::from_second(certificate.validity().not_after.timestamp())?,
    })
}
