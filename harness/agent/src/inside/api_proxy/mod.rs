//! The proxy between some clients and the API server, on one node.
//!
//! The first packet of every connection to an API server waits in `gate` until `owners` has found its process. If
//! that is a watched client's, `node` dials the server from the client's own network and diverts the packet to itself.
//! `connection` then joins the two, and `exchange` takes each call through the faults.

mod connection;
mod encoding;
mod exchange;
mod gate;
mod ledger;
mod naming;
mod node;
mod owners;
mod tls;
mod watching;

pub use node::{cut_connections, serve};
