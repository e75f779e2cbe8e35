//! What runs inside machines.

mod api_proxy;
mod cgroups;
mod cilium_model;
mod clocks;
mod conntrack;
mod containers;
mod cri;
mod csi;
mod disks;
mod dispatch;
mod dns;
mod dns_diversion;
mod filing;
mod filter;
mod http_client;
mod images;
mod leader_label;
mod logs;
mod netlink;
mod output;
mod pod_filter;
mod pressure;
mod processes;
mod routing;
mod sample_controller;
mod samplers;
mod scrape;
mod shaper;
mod standing;
mod supervisor;
mod tools;
mod transport;
mod vitals;
mod webhook;

pub use dispatch::main;
