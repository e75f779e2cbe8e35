//! Reading a node's routes, and trying what its filters see of a pod's packets.

use std::net::{Ipv4Addr, UdpSocket};
use std::time::Duration;

use anyhow::Result;
use ipnet::Ipv4Net;

use super::filter;
use super::processes::in_network;
use crate::protocol::filter::{Clause, End, Hook, Kind, Table};
use crate::protocol::{Route, Routing, Trace};

/// Far more than other traffic brings in the moment that they take.
const BURST: u64 = 100;

/// Time for the first of them to find its neighbour.
const MOMENT: Duration = Duration::from_millis(10);

/// A line of `/proc/net/route`, whose addresses are numbers in the processor's byte order.
fn route(line: &str) -> Option<Route> {
    let columns: Vec<_> = line.split_whitespace().collect();
    let address = |column: usize| {
        Some(Ipv4Addr::from(u32::from_str_radix(columns.get(column)?, 16).ok()?.to_ne_bytes()))
    };
    Some(Route { range: Ipv4Net::with_netmask(address(1)?, address(7)?).ok()?, gateway: address(2)? })
}

pub fn read() -> Result<Routing> {
    let addresses = nix::ifaddrs::getifaddrs()?.filter_map(|own| Some(own.address?.as_sockaddr_in()?.ip()));
    Ok(Routing {
        routes: std::fs::read_to_string("/proc/net/route")?.lines().filter_map(route).collect(),
        addresses: addresses.filter(|address| !address.is_loopback()).collect(),
    })
}

pub fn trace(Trace { sandbox, to, as_for }: &Trace) -> Result<bool> {
    let name = format!("unkind_trace_{}", std::process::id());
    let rule = vec![Clause::Address(End::Destination, (*as_for).into()), Clause::Count];
    let socket = in_network(*sandbox, || Ok(UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?))?;
    // Before any translation, and before any fault.
    filter::add(&Table::new(&name, Kind::Filter, &[Hook::Prerouting, Hook::Output], -400, vec![rule]))?;
    // A packet that is refused is one that was not seen.
    (0..BURST).for_each(|_| drop(socket.send_to(&[0], to)));
    std::thread::sleep(MOMENT);
    let counted = filter::counted(&name);
    filter::delete(&name)?;
    Ok(counted? >= Some(BURST * 9 / 10))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_is_read_and_the_heading_is_not() {
        let found = route("eth0\t4007F40A\t1501D50A\t0003\t0\t0\t0\tC0FFFFFF\t0\t0\t0").unwrap();
        assert_eq!(
            found,
            Route { range: "10.244.7.64/26".parse().unwrap(), gateway: [10, 213, 1, 21].into() }
        );
        assert_eq!(route("Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask"), None);
    }
}
