use crate::Error;
use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

/// What IANA's special-purpose registries mark as not globally reachable, multicast, and the IPv6
/// ranges that tunnel to an IPv4 address.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
     192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 ::/3 4000::/2 8000::/1 \
     2001::/23 2001:db8::/32 2002::/16 3fff::/20"
        .split_whitespace()
        .filter_map(|range| range.parse().ok())
        .collect()
});

/// Decides which addresses an upstream may have.
#[derive(Clone, Default)]
pub struct Guard {
    pub allowed: Vec<IpNet>,
    /// One port that may be reached whatever its address, by a URL that spells that out.
    pub allowed_port: Option<std::net::SocketAddr>,
}

impl Guard {
    pub fn allows(&self, address: IpAddr) -> bool {
        let address = match address.to_canonical() {
            // NAT64 carries an IPv4 address in its last 32 bits.
            IpAddr::V6(address) if address.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
                Ipv4Addr::from_bits(address.to_bits() as u32).into()
            }
            address => address,
        };
        self.allowed.iter().any(|range| range.contains(&address))
            || !NOT_PUBLIC.iter().any(|range| range.contains(&address))
    }
}

/// The client connects only to the addresses that were judged, so a name can't change in between.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0))
                .await?
                .filter(|address| guard.allows(address.ip()))
                .collect();
            if addresses.is_empty() { Err(Error::Refused.into()) } else { Ok(Box::new(addresses.into_iter()) as Addrs) }
        })
    }
}
