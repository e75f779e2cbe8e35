//! Opening a connection, with TLS or without.

use std::net::{SocketAddr, SocketAddrV4};
use std::sync::Arc;

use anyhow::Result;
use tokio::net::{TcpSocket, TcpStream};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::{self, ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio_util::either::Either;

use crate::protocol::{ClientKey, Endpoint, Tls};

pub type Stream = Either<TcpStream, TlsStream<TcpStream>>;

pub fn cryptography() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "ring is the one provider that builds without cmake")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A connection that ends with a reset. An orderly close holds its port for a minute, and a fast
/// probe would run out of ports.
pub async fn connect(address: SocketAddrV4, window: Option<u32>) -> std::io::Result<TcpStream> {
    let socket = TcpSocket::new_v4()?;
    window.into_iter().try_for_each(|bytes| socket.set_recv_buffer_size(bytes))?;
    let stream = socket.connect(address.into()).await?;
    stream.set_nodelay(true)?;
    stream.set_zero_linger().map(|()| stream)
}

pub struct Dialler {
    pub endpoint: Endpoint,
    /// The most that the kernel takes in before it is read.
    pub window: Option<u32>,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

impl Dialler {
    /// `protocol` is the one that TLS offers.
    pub fn new(endpoint: Endpoint, protocol: &str) -> Result<Self> {
        let name = endpoint.host.split(':').next().unwrap_or_default().to_owned();
        let secured = |tls| anyhow::Ok((connector(tls, protocol)?, ServerName::try_from(name)?));
        Ok(Self { tls: endpoint.tls.as_ref().map(secured).transpose()?, window: None, endpoint })
    }

    /// The connection, and the address of our end.
    pub async fn dial(&self) -> Result<(Stream, SocketAddr)> {
        let plain = connect(self.endpoint.address, self.window).await?;
        let ours = plain.local_addr()?;
        Ok(match &self.tls {
            Some((connector, name)) => (Either::Right(connector.connect(name.clone(), plain).await?), ours),
            None => (Either::Left(plain), ours),
        })
    }
}

fn connector(tls: &Tls, protocol: &str) -> Result<TlsConnector> {
    let builder =
        ClientConfig::builder_with_provider(cryptography()).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyServer));
    let pem = match &tls.client {
        Some(ClientKey::Text(text)) => Some(text.clone().into_bytes()),
        Some(ClientKey::File(path)) => Some(std::fs::read(path)?),
        None => None,
    };
    let mut config = match pem {
        Some(pem) => builder.with_client_auth_cert(
            vec![CertificateDer::from_pem_slice(&pem)?],
            PrivateKeyDer::from_pem_slice(&pem)?,
        )?,
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![protocol.into()];
    Ok(Arc::new(config).into())
}

/// Every destination is inside the cluster, where most certificates are signed by nobody.
#[derive(Debug)]
struct AnyServer;

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        cryptography().signature_verification_algorithms.supported_schemes()
    }
}
