//! The cluster's certificate authorities. kubeadm adopts the ones that it finds, so the harness can
//! sign its own credentials, and bad certificates too.

use std::time::SystemTime;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use unkind_agent::files::Files;
use unkind_core::vocabulary::Hostname;

use super::slot::Slot;

pub const FOLDER: &str = "/etc/kubernetes/pki";

const YEAR: SignedDuration = SignedDuration::from_hours(365 * 24);

/// A certificate and its key, in PEM.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

/// What a certificate says.
#[derive(Clone)]
pub struct Identity {
    pub name: String,
    pub organization: Option<String>,
    /// Host names and addresses.
    pub hosts: Vec<String>,
    pub expires: Timestamp,
}

impl Identity {
    pub fn new(name: &str, hosts: Vec<String>) -> Self {
        let expires = Timestamp::now() + YEAR;
        Self { name: name.to_owned(), organization: None, hosts, expires }
    }

    fn parameters(&self) -> Result<CertificateParams> {
        let mut parameters = CertificateParams::new(self.hosts.clone())?;
        parameters.distinguished_name = DistinguishedName::new();
        parameters.distinguished_name.push(DnType::CommonName, &self.name);
        if let Some(organization) = &self.organization {
            parameters.distinguished_name.push(DnType::OrganizationName, organization);
        }
        parameters.not_before =
            SystemTime::try_from(Timestamp::now() - SignedDuration::from_hours(48))?.into();
        parameters.not_after = SystemTime::try_from(self.expires)?.into();
        Ok(parameters)
    }
}

impl Pair {
    pub fn authority(name: &str) -> Result<Self> {
        let key = KeyPair::generate()?;
        let identity = Identity { expires: Timestamp::now() + YEAR * 10, ..Identity::new(name, Vec::new()) };
        let mut parameters = identity.parameters()?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        Ok(Self { certificate: parameters.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    /// A certificate for both ends of a connection.
    pub fn sign(&self, identity: &Identity) -> Result<Self> {
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, KeyPair::from_pem(&self.key)?)?;
        let key = KeyPair::generate()?;
        let mut parameters = identity.parameters()?;
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        Ok(Self { certificate: parameters.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
    }

    pub fn bundle(&self) -> String {
        format!("{}\n{}", self.certificate, self.key)
    }

    /// Adds `STEM.crt` and `STEM.key` where kubeadm keeps them.
    pub fn add_to(&self, files: &mut Files, stem: &str) {
        files.add(format!("{FOLDER}/{stem}.crt"), &self.certificate);
        files.add(format!("{FOLDER}/{stem}.key"), &self.key);
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pki {
    pub kubernetes: Pair,
    pub etcd: Pair,
    /// In `system:masters`, which needs no RBAC binding and so works on an empty etcd.
    pub admin: Pair,
    pub etcd_client: Pair,
}

impl Pki {
    pub fn generate() -> Result<Self> {
        let (kubernetes, etcd) = (Pair::authority("kubernetes")?, Pair::authority("etcd-ca")?);
        let client = Identity::new("unkind", Vec::new());
        let etcd_client = etcd.sign(&client)?;
        let admin = kubernetes.sign(&Identity { organization: Some("system:masters".into()), ..client })?;
        Ok(Self { kubernetes, etcd, admin, etcd_client })
    }

    /// For the API server on one control plane, or for the load balancer, through its port on loopback.
    pub fn local_kubeconfig(&self, slot: &Slot, host: Hostname) -> String {
        self.kubeconfig(&format!("127.0.0.1:{}", slot.api_port(host).unwrap_or_default()))
    }

    pub fn kubeconfig(&self, server: &str) -> String {
        let encoded = |pem: &str| BASE64_STANDARD.encode(pem);
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "unkind",
            "contexts": [{"name": "unkind", "context": {"cluster": "unkind", "user": "unkind"}}],
            "clusters": [{"name": "unkind", "cluster": {
                "server": format!("https://{server}"),
                "certificate-authority-data": encoded(&self.kubernetes.certificate),
            }}],
            "users": [{"name": "unkind", "user": {
                "client-certificate-data": encoded(&self.admin.certificate),
                "client-key-data": encoded(&self.admin.key),
            }}],
        });
        config.to_string()
    }
}
