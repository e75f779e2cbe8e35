//! A registry that has just what this node has, so that a pull of a loaded image succeeds in a sealed cluster.
//! The runtime asks only which manifest a name has, and then finds that it holds the rest.

use anyhow::{Context, Result};
use http::{Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::cri::Runtime;
use super::output::announce;
use crate::protocol::IMAGE_SERVER;

const BLOBS: &str = "/var/lib/containerd/io.containerd.content.v1.content/blobs";

/// The image's full name. The runtime gives the registry that it stands in for as `ns`.
fn asked_for(uri: &Uri) -> Option<String> {
    let (repository, reference) = uri.path().strip_prefix("/v2/")?.rsplit_once("/manifests/")?;
    let registry = uri.query()?.split('&').find_map(|pair| pair.strip_prefix("ns="))?.replace("%3A", ":");
    Some(format!("{registry}/{repository}{}{reference}", if reference.contains(':') { '@' } else { ':' }))
}

async fn manifest(request: &Request<Incoming>) -> Result<Response<String>> {
    let target =
        Runtime::new()?.manifest(asked_for(request.uri()).context("no manifest was asked for")?).await?;
    let text = std::fs::read_to_string(format!("{BLOBS}/{}", target.digest.replace(':', "/")))?;
    let head =
        Response::builder().header("content-type", target.media_type).header("content-length", text.len());
    let body = if request.method() == Method::HEAD { String::new() } else { text };
    Ok(head.header("docker-content-digest", target.digest).body(body)?)
}

async fn answer(request: Request<Incoming>) -> http::Result<Response<String>> {
    manifest(&request)
        .await
        .or_else(|_| Response::builder().status(StatusCode::NOT_FOUND).body(String::new()))
}

pub async fn serve() -> Result<()> {
    let listener = TcpListener::bind(IMAGE_SERVER).await?;
    announce()?;
    loop {
        let (io, service) = (TokioIo::new(listener.accept().await?.0), hyper::service::service_fn(answer));
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(io, service));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_names_its_image_in_full() {
        let asked = |uri: &str| asked_for(&uri.parse().unwrap());
        assert_eq!(asked("/v2/a/b/manifests/latest?ns=r.test%3A5000").unwrap(), "r.test:5000/a/b:latest");
        assert_eq!(asked("/v2/a/manifests/sha256:12?ns=r.test").unwrap(), "r.test/a@sha256:12");
        assert_eq!(asked("/v2/a/blobs/sha256:12?ns=r.test"), None);
    }
}
