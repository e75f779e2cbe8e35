//! A mutating admission webhook, which marks each pod as a sidecar injector would.

use std::sync::Arc;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use tokio::signal::unix::{SignalKind, signal};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

async fn review(request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
    // For a readiness probe.
    if request.method() == Method::GET {
        return Ok(Response::default());
    }
    let body = Limited::new(request.into_body(), 4 << 20).collect().await;
    let review: Value = serde_json::from_slice(&body.map_err(anyhow::Error::from_boxed)?.to_bytes())?;
    let mut labels =
        review["request"]["object"]["metadata"]["labels"].as_object().cloned().unwrap_or_default();
    labels.insert("injected".into(), "true".into());
    let patch = json!([{"op": "add", "path": "/metadata/labels", "value": labels}]);
    let answer = json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "response": {
            "uid": review["request"]["uid"],
            "allowed": true,
            "patchType": "JSONPatch",
            "patch": BASE64_STANDARD.encode(patch.to_string()),
        },
    });
    Ok(Response::builder().header("content-type", "application/json").body(answer.to_string().into())?)
}

pub async fn serve() -> Result<()> {
    let certificate = CertificateDer::from_pem_file("/tls/tls.crt")?;
    let key = PrivateKeyDer::from_pem_file("/tls/tls.key")?;
    let config = ServerConfig::builder_with_provider(super::transport::cryptography())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)?;
    let tls = TlsAcceptor::from(Arc::new(config));
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind("0.0.0.0:8443".parse()?)?;
    // As long a queue as Go's servers have, so that it looks like one of them when it is frozen.
    let listener = socket.listen(4096)?;
    // A container's first process ignores the signals that it does not handle.
    let mut terminate = signal(SignalKind::terminate())?;
    loop {
        let (connection, _) = tokio::select! {
            accepted = listener.accept() => accepted?,
            _ = terminate.recv() => return Ok(()),
        };
        let handshake = tls.accept(connection);
        tokio::spawn(async move {
            let (io, service) = (TokioIo::new(handshake.await?), hyper::service::service_fn(review));
            anyhow::Ok(hyper::server::conn::http1::Builder::new().serve_connection(io, service).await?)
        });
    }
}
