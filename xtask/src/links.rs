//! Mends the links of a page that is read away from the checkout: in a bundle, or on a release's page.

use regex::{Captures, Regex};

/// What the docs write for the project's address, which only a release knows.
pub const REPOSITORY: &str = "<repository URL>";

/// Where a published page came from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// The repository's address, without a trailing slash.
    pub repository: &'a str,
    /// The release's tag.
    pub tag: &'a str,
}

/// A page of the checkout's `folder`, in which each relative link to what is not `shipped` with it leads to the
/// `origin`. Without one, such a link becomes the name of the file.
pub fn mended(page: &str, folder: &str, shipped: &[String], origin: Option<Origin>) -> String {
    let code_or_link = Regex::new(r"(?s)```.*?```|`[^`\n]*`|(!?)\[([^\]]*)\]\(([^)#\s]*)(#[^)\s]*)?\)");
    let page = code_or_link.expect("it is valid").replace_all(page, |found: &Captures| {
        let [image, text, target, anchor] = [1, 2, 3, 4].map(|group| found.get(group).map_or("", |part| part.as_str()));
        let is_shipped = shipped.iter().any(|file| file == target.trim_start_matches("./"));
        if target.is_empty() || target.contains(':') || is_shipped {
            return found[0].to_owned();
        }
        let path = from_the_top(folder, target);
        match origin {
            Some(Origin { repository, tag }) => {
                let view = if image.is_empty() { "blob" } else { "raw" };
                format!("{image}[{text}]({repository}/{view}/{tag}/{path}{anchor})")
            }
            None => format!("{text} (`{path}` in the source)"),
        }
    });
    page.replace(REPOSITORY, origin.map_or(REPOSITORY, |origin| origin.repository))
}

fn from_the_top(folder: &str, target: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn both_ways(page: &str) -> [String; 2] {
        let origin = Origin { repository: "R", tag: "x-v1" };
        [None, Some(origin)].map(|origin| mended(page, "crates/x", &["README.zh.md".to_owned()], origin))
    }

    #[test]
    fn every_link_out_of_the_bundle_is_mended() {
        assert_eq!(
            both_ways("[`a`](src/guide.md), [b\nc](../../docs/b.md#c) ![d](../d.png)"),
            [
                "`a` (`crates/x/src/guide.md` in the source), b\nc (`docs/b.md` in the source) d (`crates/d.png` in the source)",
                "[`a`](R/blob/x-v1/crates/x/src/guide.md), [b\nc](R/blob/x-v1/docs/b.md#c) ![d](R/raw/x-v1/crates/d.png)",
            ]
        );
        assert_eq!(both_ways("`git+<repository URL>`"), ["`git+<repository URL>`", "`git+R`"]);
    }

    #[test]
    fn code_and_links_that_work_anywhere_stay() {
        let page = "[a](./README.zh.md#a) [b](#b) [c](https://localhost/c) `d[0](e)`\n```\nf[0](g)\n```";
        assert_eq!(both_ways(page), [page, page]);
    }
}
