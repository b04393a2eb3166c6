//! The service and the routes, with sessions that the web interface has forked, compacted and archived.

use anyhow::Result;
use serde_json::{Value, json};
use xtask::harness::{Release, Reply, Rig};

use super::{ID, command_line, found, say, search, stop};

const ROUTES: [&str; 4] = ["", "/workspaces", "/recent", "/messages"];

fn fields(value: &Value, names: &str) -> Value {
    names.split(' ').map(|name| value[name].clone()).collect()
}

#[test]
fn callers_of_the_original_keep_working() -> Result<()> {
    service_and_routes_work(Release::chosen()?)
}

#[test]
fn the_service_and_the_routes_work_on_the_oldest_host() -> Result<()> {
    // The wheel of 0.1.5 cannot read the web profile's presets, so no agent starts there.
    service_and_routes_work(Release::Rc8)
}

fn service_and_routes_work(release: Release) -> Result<()> {
    let rig = Rig::on(release, "web", &[ID])?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let cwd = rig.workspace();
    say(&host, &agent, "Hello", "Hi")?;
    say(&host, &agent, "今天把Nginx的证书续期了", "🎉 nginx is renewed")?;
    host.session("rename", json!({"sessionId": agent, "title": "Nginx 数据库迁移"}))?;

    let results = search(&host, json!({"query": " 续期 NGINX ", "workspace": cwd, "sessionId": agent, "limit": 5}))?;
    let workspaces = json!([{"cwd": cwd, "sessions": 1, "messages": 4}]);
    let counts = fields(&results, "query sessions messages workspaces truncated loose total");
    assert_eq!(counts, json!(["续期 NGINX", 1, 4, workspaces, false, false, 1]));
    let hit = &results["hits"][0];
    let said = "今天把Nginx的证书续期了";
    let described = fields(hit, "sessionId cwd role text snippet occurrences title highlights");
    assert_eq!(described, json!([agent, cwd, "user", said, said, 2, "Nginx 数据库迁移", [[3, 8], [11, 13]]]));
    assert!(hit["seq"].is_u64() && hit["time"].is_u64() && hit["score"].is_number(), "{hit}");
    assert_eq!(fields(&search(&host, json!({"query": "sjkqy"}))?["hits"][0], "role seq"), json!(["title", -1]));
    assert_eq!(host.eval("return [ctx.get('superSearch').workspaces()]", Value::Null)?, json!([workspaces]));
    for (argument, hits) in [
        (json!({"query": "nginx", "limit": 1}), 1),
        (json!({"query": "nginx", "limit": "many"}), 3),
        (json!({"query": "nginx", "workspace": "all", "snippetRadius": 0}), 3),
        (json!({"query": "nginx", "cwd": "/nowhere"}), 0),
        (json!({"query": "nginx", "sessionId": "nobody"}), 0),
        (json!({"query": 7}), 0),
        (Value::Null, 0),
    ] {
        assert_eq!(search(&host, argument.clone())?["hits"].as_array().map(Vec::len), Some(hits), "{argument}");
    }

    let get = |path: &str| host.get(&format!("/api/super-search{path}"), &[])?.json();
    assert_eq!(get("?q=%E7%BB%AD%E6%9C%9F+NGINX")?["hits"], results["hits"]);
    assert_eq!(get("?q=zebra&also=Hello&also=renewed")?["total"], 2);
    let page = get("?q=nginx&limit=2x&text=0")?;
    assert_eq!((fields(&page, "total truncated"), &page["hits"][1]["text"]), (json!([3, true]), &Value::Null));
    assert_eq!(fields(&get("")?, "query hits sessions truncated loose"), json!(["", [], 0, false, false]));
    assert_eq!(get("/workspaces")?["workspaces"], workspaces);
    assert_eq!(get("/recent")?["conversations"][0]["snippet"], "🎉 nginx is renewed");
    let around = get(&format!("/messages?sessionId={agent}&seq={}&before=0&after=1&q=nginx", hit["seq"]))?;
    assert_eq!(
        fields(&around["messages"][1], "text highlights focus"),
        json!(["🎉 nginx is renewed", [[3, 8]], false])
    );

    let mistyped = get("?q=nginx&role=usr")?;
    assert_eq!(
        (fields(&mistyped["ignored"][0], "argument value"), &mistyped["total"]),
        (json!(["role", "usr"]), &json!(3))
    );
    let first = get("?q=nginx&limit=2")?;
    say(&host, &agent, "nginx", "Again")?;
    let rest = get(&format!("?q=nginx&offset=2&snapshot={}", first["snapshot"].as_str().unwrap_or_default()))?;
    assert_eq!((&rest["hits"], &rest["snapshot"]), (&json!([mistyped["hits"][2]]), &first["snapshot"]));
    assert_eq!(get("?q=nginx&snapshot=1")?["total"], 4, "one that is not kept gives the present");

    let posted = "const { status, headers } = await fetch(input.url, { method: 'POST', headers: input.headers })
        return [status, headers.get('content-type'), headers.get('cache-control')]";
    let url = format!("{}/api/super-search?q=nginx", host.url()?);
    let answer = host.eval(posted, json!({"url": url, "headers": {"cookie": host.cookie()?}}))?;
    assert_eq!(answer, json!([200, "application/json; charset=utf-8", "no-store"]));

    // Only these headers are foreign: each request goes to this test's own host.
    let foreign = [
        ("Host", "other.example"),
        ("Origin", "http://other.example"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "cross-site"),
    ];
    for route in ROUTES.map(|route| format!("/api/super-search{route}?q=nginx&sessionId={agent}")) {
        for header in foreign {
            let refusal = host.get(&route, &[header])?;
            assert_eq!((refusal.status, refusal.body.as_str()), (403, "forbidden"), "{route} {header:?}");
        }
        assert_eq!(host.get(&route, &[("Origin", host.url()?)])?.status, 200, "{route}");
        let without_login = if release == Release::Rc8 { 200 } else { 401 };
        assert_eq!(host.get(&route, &[("Cookie", "")])?.status, without_login, "{route}");
    }
    stop(&rig, host)
}

/// NousResearch/hermes-agent#90939 and anywhere-labs/dsh-desktop#415
#[test]
fn compacted_forked_and_archived_sessions() -> Result<()> {
    let rig = Rig::with_profile("web", &[ID])?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    say(&host, &agent, "Hello", &"A long greeting. ".repeat(500))?;
    say(&host, &agent, "bucket is teal-archive", "发票模板 too")?;
    say(&host, &agent, "Go on", "Gladly")?;
    let compacted = host.command(&agent, "/compact")?;

    let steps = [Reply::call("super_search", json!({"query": "bucket"})), Reply::text("That one")];
    let turn = host.turn(&agent, "which bucket?", steps)?;
    assert!(!turn.requests[0].mentions("teal-archive"), "not compacted: {compacted}");
    let shown = turn.results()[0];
    assert!(shown.starts_with("1 match(es)") && shown.contains("> bucket is teal-archive"), "{shown}");

    let fork = host.session("fork", json!({"sessionId": agent}))?["sessionId"].take();
    say(&host, fork.as_str().unwrap_or_default(), "another bucket", "Fine")?;
    let all = ["another bucket", "bucket is teal-archive", "which bucket?"];
    assert_eq!(found(&host, "bucket")?, all);
    assert_eq!(super::texts(&command_line(&rig, "bucket")?)?, all);

    host.archive(&agent)?;
    assert_eq!(
        fields(&search(&host, json!({"query": "发票模板"}))?["hits"][0], "sessionId archived"),
        json!([fork, false])
    );
    host.archive(fork.as_str().unwrap_or_default())?;
    for results in [search(&host, json!({"query": "发票模板"}))?, command_line(&rig, "发票模板")?] {
        assert_eq!(
            (&results["total"], fields(&results["hits"][0], "sessionId archived")),
            (&json!(1), json!([agent, true]))
        );
    }
    let preview = host.get(&format!("/api/super-search/messages?sessionId={agent}"), &[])?.json()?;
    assert_eq!((&preview["session"]["archived"], &preview["messages"][0]["text"]), (&json!(true), &json!("Hello")));
    stop(&rig, host)
}
