//! Certificates that have expired, soon will, or carry the wrong names.

use std::net::IpAddr;

use time::OffsetDateTime;
use x509_parser::extensions::GeneralName;

use super::prelude::*;
use super::{all, each};
use crate::agent::files::Files;
use crate::cluster::Machine;
use crate::cluster::pki::{self, Identity, Pair};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CertificateFile {
    Apiserver,
    ApiserverEtcdClient,
    ApiserverKubeletClient,
    EtcdServer,
    EtcdPeer,
}

impl CertificateFile {
    pub fn stem(self) -> &'static str {
        match self {
            Self::Apiserver => "apiserver",
            Self::ApiserverEtcdClient => "apiserver-etcd-client",
            Self::ApiserverKubeletClient => "apiserver-kubelet-client",
            Self::EtcdServer => "etcd/server",
            Self::EtcdPeer => "etcd/peer",
        }
    }

    pub fn component(self) -> Component {
        if matches!(self, Self::EtcdServer | Self::EtcdPeer) {
            Component::Etcd
        } else {
            Component::KubeApiserver
        }
    }
}

/// Replaces a certificate by a bad one from the same authority; the heal renews it. The components
/// read it for each new connection, and open connections are not touched.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct BadCertificate {
    /// The certificate.
    file: CertificateFile,
    /// Its remaining life; `0s` has already expired.
    expires_in: Option<Span>,
    /// The host names and addresses that it carries in place of its own.
    #[serde(default)]
    names: Vec<String>,
    /// Wherever it is used, by default.
    #[serde(default = "all")]
    node: Vec<Target>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

pub async fn read(machine: &Machine, file: CertificateFile) -> Result<Identity> {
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
        expires: certificate.validity().not_after.to_datetime(),
    })
}

async fn replace(
    machine: &Machine,
    file: CertificateFile,
    authority: &Pair,
    identity: &Identity,
) -> Result<String> {
    let mut files = Files::default();
    authority.sign(identity)?.add_to(&mut files, file.stem());
    machine.write(&files).await?;
    let now = read(machine, file).await?;
    ensure!(
        now.expires.unix_timestamp() == identity.expires.unix_timestamp(),
        "the old certificate is still there"
    );
    let left = now.expires - OffsetDateTime::now_utc();
    let life = match left.whole_days() {
        _ if left.is_negative() => "has expired".to_owned(),
        0 => format!("expires in {}s", left.whole_seconds()),
        days => format!(
            "is good for {days} days, for {}",
            if now.hosts.is_empty() { now.name } else { listed(&now.hosts) }
        ),
    };
    Ok(format!("{} on {} {life}", file.stem(), machine.host))
}

#[async_trait]
impl Act for BadCertificate {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.expires_in.is_some() || !self.names.is_empty(), "give `expires-in` or `names`");
        ensure!(self.names.iter().all(|name| name.is_ascii()), "`names` must be ASCII");
        scope.shape.runs(self.file.component(), &self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (file, pki) = (self.file, &stage.cluster.pki);
        let authority = match file {
            CertificateFile::Apiserver | CertificateFile::ApiserverKubeletClient => &pki.kubernetes,
            _ => &pki.etcd,
        };
        each(stage.cluster.resolve_for(file.component(), &self.node).await?, self.every, |host| async move {
            let (machine, authority) = (stage.cluster.machine(host), authority.clone());
            let own = read(&machine, file).await?;
            let mut bad = own.clone();
            if let Some(Span(life)) = self.expires_in {
                // A certificate is good through the whole of its last second.
                bad.expires = OffsetDateTime::now_utc() + life - seconds(1);
            }
            if !self.names.is_empty() {
                bad.hosts.clone_from(&self.names);
            }
            let (id, key, overlaps) = (stage.cluster.serial(), (host, file), stage.overlaps.clone());
            let renewal = Identity::new("", Vec::new()).expires;
            if self.expires_in.is_some() {
                let expiries = &mut overlaps.books().expiries;
                expiries.cover(id, key, if expiries.is_covered(&key) { own.expires } else { renewal });
            }
            if !self.names.is_empty() {
                overlaps.books().names.cover(id, key, own.hosts);
            }
            let done = Done::new(replace(&machine, file, &authority, &bad).await?);
            Ok(done.shown_by(self.expires_in.map(|_| Proof::Expiry(id, host, file, bad.expires))).healed_by(
                async move {
                    let mut good = read(&machine, file).await?;
                    {
                        let mut books = overlaps.books();
                        let unchanged = if books.expiries.is_covered(&key) { good.expires } else { renewal };
                        good.expires = books.expiries.lift(id, &key).unwrap_or(unchanged);
                        good.hosts = books.names.lift(id, &key).unwrap_or(good.hosts);
                    }
                    replace(&machine, file, &authority, &good).await
                },
            ))
        })
        .await
    }
}
