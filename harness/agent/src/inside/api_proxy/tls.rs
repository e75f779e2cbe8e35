//! The proxy's two handshakes. Each end is checked as the other would check it.

use std::sync::Arc;

use anyhow::Result;
use http::{HeaderMap, HeaderValue};
use tokio::net::TcpStream;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

use crate::inside::transport::cryptography;
use crate::protocol::api_proxy::ProxySetting;

const HTTP_2: &[u8] = b"h2";
const HTTP_1: &[u8] = b"http/1.1";

/// Every API server's certificate has this name.
const SERVER_NAME: &str = "kubernetes";

pub struct Keys {
    serving: TlsAcceptor,
    /// For a client that shows no certificate. Its token passes as it is.
    nameless: ClientConfig,
    vouching: ClientConfig,
}

pub struct Secured {
    pub client: server::TlsStream<TcpStream>,
    pub server: client::TlsStream<TcpStream>,
    pub is_http_2: bool,
    /// The headers that tell the server whose certificate the client showed.
    pub identity: HeaderMap,
}

fn pair(pem: &str) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
    Ok((
        vec![CertificateDer::from_pem_slice(pem.as_bytes())?],
        PrivateKeyDer::from_pem_slice(pem.as_bytes())?,
    ))
}

fn identity(certificate: &CertificateDer) -> Result<HeaderMap> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate)?;
    let users = parsed.subject().iter_common_name().map(|name| ("x-remote-user", name));
    let groups = parsed.subject().iter_organization().map(|name| ("x-remote-group", name));
    let mut headers = HeaderMap::new();
    for (header, name) in users.chain(groups) {
        headers.append(header, HeaderValue::from_bytes(name.as_slice())?);
    }
    Ok(headers)
}

impl Keys {
    pub fn new(setting: &ProxySetting) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(setting.authority.as_bytes())?)?;
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.clone().into(), cryptography());
        let (certificate, key) = pair(&setting.serving)?;
        let mut serving = ServerConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier.allow_unauthenticated().build()?)
            .with_single_cert(certificate, key)?;
        serving.alpn_protocols = vec![HTTP_2.into(), HTTP_1.into()];
        let trusting = ClientConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let (certificate, key) = pair(&setting.front_proxy)?;
        let mut sides =
            [trusting.clone().with_no_client_auth(), trusting.with_client_auth_cert(certificate, key)?];
        // A resumed session would not show that the server's certificate has gone bad.
        sides
            .iter_mut()
            .for_each(|side| side.resumption = tokio_rustls::rustls::client::Resumption::disabled());
        let [nameless, vouching] = sides;
        Ok(Self { serving: Arc::new(serving).into(), nameless, vouching })
    }

    pub async fn secure(&self, client: TcpStream, server: TcpStream) -> Result<Secured> {
        let client = self.serving.accept(client).await?;
        let session = client.get_ref().1;
        let is_http_2 = session.alpn_protocol() == Some(HTTP_2);
        let identity = session.peer_certificates().and_then(<[_]>::first).map(identity).transpose()?;
        let mut config = if identity.is_some() { &self.vouching } else { &self.nameless }.clone();
        config.alpn_protocols = vec![if is_http_2 { HTTP_2 } else { HTTP_1 }.into()];
        let server = TlsConnector::from(Arc::new(config)).connect(SERVER_NAME.try_into()?, server).await?;
        Ok(Secured { client, server, is_http_2, identity: identity.unwrap_or_default() })
    }
}
