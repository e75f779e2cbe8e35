//! Requests to the API whose answers nobody reads. They start on `client`, since the proxy behind a port on
//! loopback would read them.

use std::net::SocketAddrV4;

use anyhow::Result;
use unkind_agent::protocol::{ClientKey, Endpoint, HttpRequest, Sampler, Tls};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::Hostname;

use super::remote::start_sampler;
use super::vantage::Post;
use crate::cluster::Cluster;

const KEY_FILE: &str = "/etc/unkind/admin.pem";

pub async fn samples(
    cluster: &Cluster,
    server: Hostname,
    path: String,
    user: Option<&str>,
    cadence: Cadence,
) -> Result<Samples> {
    let machines = &cluster.machines;
    machines.get(Hostname::Client).write_text(KEY_FILE, &cluster.pki.admin.bundle()).await?;
    let address = SocketAddrV4::new(machines.slot.address(server), 6443);
    let tls = Some(Tls { client: Some(ClientKey::File(KEY_FILE.into())) });
    let request = HttpRequest {
        headers: Vec::from_iter(user.map(|user| ("impersonate-user".to_owned(), user.to_owned()))),
        is_unread: true,
        ..HttpRequest::get(Endpoint { address, host: address.to_string(), tls }, path)
    };
    Ok(start_sampler(machines, Sampler::Http(Box::new(request)), Post::on(Hostname::Client), cadence))
}
