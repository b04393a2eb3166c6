//! Stands between the plugin and the real QMD, to see what is asked and to hold it up.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::Result;
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde_json::Value;

#[derive(Clone)]
pub struct Relay {
    address: SocketAddr,
    shared: Arc<(Mutex<Traffic>, Condvar)>,
}

pub struct Traffic {
    /// Each request's HTTP method and JSON body.
    pub requests: Vec<(String, Value)>,
    pub connections: usize,
    pub open_connections: usize,
    pub answered_reranks: usize,
    holds: fn(&Value) -> bool,
}

pub fn is_query(message: &Value) -> bool {
    message["params"]["name"] == "query"
}

pub fn is_rerank(message: &Value) -> bool {
    message["params"]["arguments"]["rerank"] == true
}

impl Relay {
    pub fn to(qmd: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let traffic = Traffic {
            requests: Vec::new(),
            connections: 0,
            open_connections: 0,
            answered_reranks: 0,
            holds: |_| false,
        };
        let relay = Self { address: listener.local_addr()?, shared: Arc::new((traffic.into(), Condvar::new())) };
        let acceptor = relay.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let relay = acceptor.clone();
                thread::spawn(move || {
                    relay.traffic().connections += 1;
                    relay.traffic().open_connections += 1;
                    _ = relay.carry(client, qmd);
                    relay.traffic().open_connections -= 1;
                });
            }
        });
        Ok(relay)
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.shared.0.lock()
    }

    /// Keeps such messages from QMD, and lets go of all others.
    pub fn hold(&self, holds: fn(&Value) -> bool) {
        self.traffic().holds = holds;
        self.shared.1.notify_all();
    }

    pub fn count(&self, is_counted: impl Fn(&Value) -> bool) -> usize {
        self.traffic().requests.iter().filter(|(_, message)| is_counted(message)).count()
    }

    /// The arguments of the calls by meaning that searches have caused: one for each.
    pub fn queries(&self) -> Vec<Value> {
        let traffic = self.traffic();
        let arguments = traffic.requests.iter().map(|(_, message)| &message["params"]["arguments"]);
        let is_by_meaning = |search: &Value| search["type"] == "vec" && search["query"] != "warm up";
        arguments.filter(|asked| is_by_meaning(&asked["searches"][0])).cloned().collect()
    }

    /// Each request gets its own connection to QMD, which would close one that is left idle while a request is held.
    fn carry(&self, client: TcpStream, qmd: SocketAddr) -> Result<()> {
        client.set_nodelay(true)?;
        let mut requests = BufReader::new(&client);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if requests.read_line(&mut head)? == 0 {
                    return Ok(());
                }
            }
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            requests.read_exact(&mut body)?;
            let message: Value = serde_json::from_slice(&body).unwrap_or_default();
            let mut traffic = self.traffic();
            traffic.requests.push((head.split(' ').next().unwrap_or_default().into(), message.clone()));
            self.shared.1.wait_while(&mut traffic, |traffic| (traffic.holds)(&message));
            drop(traffic);
            let mut server = TcpStream::connect(qmd)?;
            server.write_all(&[head.as_bytes(), &body].concat())?;
            let relay = self.clone();
            let ends = (server, client.try_clone()?);
            thread::spawn(move || relay.carry_answer(ends, is_rerank(&message)));
        }
    }

    fn carry_answer(&self, (mut server, mut client): (TcpStream, TcpStream), is_rerank: bool) -> Result<()> {
        let mut buffer = vec![0; 64 << 10];
        while let length @ 1.. = server.read(&mut buffer)? {
            client.write_all(&buffer[..length])?;
            let has_results = String::from_utf8_lossy(&buffer[..length]).contains("structuredContent");
            self.traffic().answered_reranks += usize::from(has_results && is_rerank);
        }
        Ok(())
    }
}
