//! The CSI driver: a plugin on each node for the kubelet, and one controller for claims and attachments.

pub mod controller;
mod grpc;
mod order;
pub mod plugin;
