//! `doctor` and `try`, as installed.

use anyhow::Result;
use serde_json::{Value, json};
use xtask::harness::{Qmd, QmdOptions, Rig};

use super::{ID, POOL, QUESTION, configure, grep, listed, next_notes, qmd, rig};

/// The exit status, and all that was printed.
pub fn run(rig: &Rig, arguments: &[&str]) -> Result<(i32, String)> {
    let output = rig.cli(ID)?.args(arguments).output()?;
    Ok((output.status.code().unwrap_or(-1), String::from_utf8([output.stdout, output.stderr].concat())?))
}

pub fn expect(rig: &Rig, arguments: &[&str], status: i32, phrases: &[&str]) -> Result<()> {
    let (actual, printed) = run(rig, arguments)?;
    assert!(actual == status && phrases.iter().all(|phrase| printed.contains(phrase)), "{actual}: {printed}");
    Ok(())
}

#[test]
fn doctor_leads_to_a_working_set_up_and_try_shows_its_note() -> Result<()> {
    let rig = rig()?;
    expect(&rig, &["doctor"], 1, &["off until `collections`", "setup FOLDER"])?;
    let mut qmd = Qmd::index(rig.path(), &[], QmdOptions::default())?;
    configure(&rig, &qmd.url(), json!({}))?;
    expect(&rig, &["doctor"], 1, &["Connection refused", "qmd mcp --http"])?;
    expect(&rig, &["try", QUESTION], 2, &["QMD does not answer"])?;
    qmd.serve()?;
    expect(&rig, &["doctor"], 1, &["QMD 2.8.3 answers", "no collection `notes`"])?;
    let folder = rig.workspace().join("notes");
    qmd.add_collection("notes", &folder)?;
    expect(&rig, &["doctor"], 1, &["`notes` has 4 files", "no embeddings", "qmd embed"])?;
    expect(&rig, &["try", QUESTION], 1, &["no note"])?;
    expect(&rig, &["try", "--json", QUESTION], 1, &[r#""hits":[],"note":null"#])?;
    qmd.embed()?;
    expect(
        &rig,
        &["doctor"],
        0,
        &["every file has embeddings", &format!("a search in {} triggers", folder.display())],
    )?;

    let host = rig.boot()?;
    let note = next_notes(&rig, &host, QUESTION, grep("worker", "notes"))?;
    host.stop()?;
    rig.env("LC_ALL", "zh_CN.UTF-8");
    assert_eq!(run(&rig, &["try", "--pattern", "worker", QUESTION])?, (0, format!("{note}\n")));
    assert_eq!(listed(&rig, &run(&rig, &["try", "vacation"])?.1)[0], "notes/holidays.md");

    let reranked: Value = serde_json::from_str(&run(&rig, &["try", "--json", "--rerank", QUESTION])?.1)?;
    assert_eq!(reranked["hits"][0]["path"], json!(rig.workspace().join(POOL)));
    assert!((75..100).contains(&reranked["hits"][0]["score"].as_u64().unwrap()), "unreranked it is 100: {reranked}");
    Ok(())
}

/// Only on Linux does `SSL_CERT_FILE` say which certificates to trust.
#[test]
fn https_works_with_a_trusted_certificate_only() -> Result<()> {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use xtask::workspace::Run;

    const TLS_PROXY: &str = "
        const [key, cert] = ['key.pem', 'cert.pem'].map(file => fs.readFileSync(file))
        const carry = client => stream.pipeline(client, net.connect(process.argv[1], '127.0.0.1'), client, () => {})
        const server = tls.createServer({ key, cert }, carry)
        server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)))
        process.stdin.on('end', process.exit).resume()";
    const CERTIFY: &str = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";

    let rig = rig()?;
    let qmd = qmd(&rig, &["notes"], QmdOptions::default())?;
    rig.command("openssl")?.args(CERTIFY.split(' ')).read()?;
    let mut node = rig.command(xtask::tools::node()?)?;
    node.args(["-e", TLS_PROXY, &qmd.address().port().to_string()]);
    let mut proxy = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let port = BufReader::new(proxy.stdout.take().unwrap()).lines().next().unwrap()?;
    configure(&rig, &format!("https://127.0.0.1:{port}/mcp"), json!({}))?;

    expect(&rig, &["try", QUESTION], 2, &["certificate"])?;
    rig.env("SSL_CERT_FILE", rig.workspace().join("cert.pem"));
    expect(&rig, &["try", QUESTION], 0, &[POOL])?;
    proxy.wait()?;
    Ok(())
}
