//! Addresses that people write. Any part but the server may hold a password or a token.

use url::{Host, Url};

/// The scheme, host and port of an address, such as `https://qmd.test:81`. `None` unless they are beyond doubt.
pub fn server(address: &str) -> Option<String> {
    let url = Url::parse(address).ok()?;
    // A `/`, `?` or `#` in a password ends the server early, and the start of the login is then taken for it.
    let has_broken_login = url[url::Position::BeforePath..].contains('@');
    // The parser lets `host&token=x` pass for a name.
    let is_host = match url.host()? {
        Host::Domain(name) => name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)),
        Host::Ipv4(_) | Host::Ipv6(_) => true,
    };
    let host_and_port = &url[url::Position::BeforeHost..url::Position::AfterPort];
    (is_host && !has_broken_login).then(|| format!("{}://{host_and_port}", url.scheme()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_what_parses_as_the_server_is_given() {
        for (address, expected) in [
            (" HTTP://me:hunter2x9@LocalHost:8181/mcp?token=t#f\n", Some("http://localhost:8181")),
            ("https://me:hunter@2x9@qmd.test", Some("https://qmd.test")),
            ("http://[::1]:8181/mcp", Some("http://[::1]:8181")),
            ("me:hunter2x9@host:8181/mcp", None),
            ("host:8181/mcp?token=hunter2x9", None),
            ("host/mcp?token=hunter2x9&next=http://other", None),
            ("http://me:1234/5@host/mcp", None),
            ("http://host&token=hunter2x9", None),
            ("http://me:hunter2x9", None),
        ] {
            assert_eq!(server(address).as_deref(), expected, "{address}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn no_part_of_a_login_or_a_query_is_given(
            scheme in "(http://|http:/|http:|//|qmd://|)",
            login in "[z7:/?#@\\\\% ]{1,8}",
            query in "[z7:/?#@=&]{0,8}",
        ) {
            let shown = server(&format!("{scheme}{login}@host:81/mcp?{query}"));
            prop_assert!(shown.as_ref().is_none_or(|shown| shown.ends_with("://host:81")), "{:?}", shown);
        }
    }
}
