//! Certificates that have expired, soon will, or carry the wrong names.

use jiff::Timestamp;
use unkind_agent::files::Files;
use unkind_core::vocabulary::CertificateFile;

use super::act::{all, each};
use super::installed_certificate::read_certificate;
use super::prelude::*;
use crate::cluster::Machine;
use crate::cluster::pki::{Identity, Pair};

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

async fn replace(
    machine: &Machine,
    file: CertificateFile,
    authority: &Pair,
    identity: &Identity,
) -> Result<String> {
    let mut files = Files::default();
    authority.sign(identity)?.add_to(&mut files, file.stem());
    machine.write(&files).await?;
    let now = read_certificate(machine, file).await?;
    ensure!(now.expires.as_second() == identity.expires.as_second(), "the old certificate is still there");
    let left = now.expires.duration_since(Timestamp::now());
    let life = match left.as_hours() / 24 {
        _ if left.is_negative() => "has expired".to_owned(),
        0 => format!("expires in {}s", left.as_secs()),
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
            let (machine, authority) = (stage.cluster.machines.get(host), authority.clone());
            let own = read_certificate(&machine, file).await?;
            let mut bad = own.clone();
            if let Some(Span(life)) = self.expires_in {
                // A certificate is good through the whole of its last second.
                bad.expires = Timestamp::now() + life - seconds(1);
            }
            if !self.names.is_empty() {
                bad.hosts.clone_from(&self.names);
            }
            let (id, key, overlaps) = (stage.cluster.machines.serial(), (host, file), stage.overlaps.clone());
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
                    let mut good = read_certificate(&machine, file).await?;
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
