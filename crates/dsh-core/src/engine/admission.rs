//! Which web requests a route answers, on a host that leaves the check to its plugins.

use std::net::Ipv4Addr;

use crate::wire::RequestOrigin;

/// The rule that such a host applies to its own API. `Host` stops DNS rebinding; the other two stop other sites' pages.
pub fn admits(request: &RequestOrigin) -> bool {
    let Some(host) = request.host.as_deref().map(str::to_ascii_lowercase) else { return false };
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(&*host, |(name, _)| name);
    let is_loopback = matches!(name, "localhost" | "[::1]") || name.parse().is_ok_and(|ip: Ipv4Addr| ip.is_loopback());
    let is_trusted = |entry: &String| entry.eq_ignore_ascii_case(&host) || entry.eq_ignore_ascii_case(name);
    let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(&host));
    (is_loopback || request.trusted_hosts.iter().any(is_trusted))
        && request.fetch_site.as_deref() != Some("cross-site")
        && request.origin.as_deref().is_none_or(is_ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(host: &str, origin: Option<&str>) -> RequestOrigin {
        let trusted_hosts = vec!["desk.example".into(), "lab.example:8443".into()];
        RequestOrigin { host: Some(host.into()), origin: origin.map(Into::into), fetch_site: None, trusted_hosts }
    }

    #[test]
    fn only_our_own_names_and_pages_pass() {
        for host in
            ["localhost:3080", "LOCALHOST", "127.0.0.9:1", "[::1]", "[::1]:3080", "desk.example:9", "lab.example:8443"]
        {
            assert!(admits(&request(host, None)), "{host}");
            assert!(admits(&request(host, Some(&format!("http://{host}")))), "{host}");
        }
        for host in ["other.example", "127.0.0.1.example", "localhost.example:80", "lab.example:1", "localhost:1@x", ""]
        {
            assert!(!admits(&request(host, None)), "{host}");
        }
        for origin in ["null", "http://other.example", "http://localhost:3081", "http://localhost"] {
            assert!(!admits(&request("localhost:3080", Some(origin))), "{origin}");
        }
        assert!(!admits(&RequestOrigin { fetch_site: Some("cross-site".into()), ..request("localhost", None) }));
        assert!(!admits(&RequestOrigin::default()));
    }
}
