//! A minimal client for any language server. It parses no reply, so that its own time does not count.

use crate::support::{Value, World, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub struct Peer {
    child: Child,
    output: BufReader<UnixStream>,
    program: String,
    uri: String,
    line: usize,
    count: usize,
}

pub fn memory(pid: u64) -> f64 {
    memory_of(pid, "Pss:")
}

/// In megabytes.
pub fn memory_of(pid: u64, kind: &str) -> f64 {
    let rollup = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    rollup
        .lines()
        .find_map(|line| line.strip_prefix(kind))
        .unwrap()
        .trim()
        .trim_end_matches(" kB")
        .parse::<f64>()
        .unwrap()
        / 1024.0
}

impl Peer {
    /// Starts a server, opens a file, and returns at its first diagnostics.
    pub fn start(mut command: Command, world: &World, file: &str) -> Self {
        let ((ours, theirs), program) = (
            UnixStream::pair().unwrap(),
            command.get_program().display().to_string(),
        );
        ours.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
        let child = command
            .stdin(Stdio::piped())
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (text, uri) = (world.read(file), |path| {
            url::Url::from_file_path(path).unwrap().to_string()
        });
        let middle = text
            .lines()
            .enumerate()
            .skip(text.lines().count() / 2)
            .find(|(_, line)| line.starts_with("`item_"))
            .map_or(0, |(index, _)| index);
        let mut peer = Self {
            output: BufReader::with_capacity(1 << 20, ours),
            program,
            child,
            uri: uri(world.path(file)),
            line: middle,
            count: 1,
        };
        let root = uri(world.project.clone());
        peer.request(
            "initialize",
            json!({"capabilities": {}, "rootUri": root, "workspaceFolders": [{"uri": root, "name": "project"}]}),
        );
        peer.send(json!({"method": "initialized", "params": {}}));
        peer.send(json!({"method": "textDocument/didOpen", "params": {"textDocument": {"uri": peer.uri, "languageId": "markdown", "version": 1, "text": text}}}));
        peer.diagnostics();
        peer
    }

    pub fn pid(&self) -> u64 {
        self.child.id().into()
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let text = message.to_string();
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes())
            .unwrap();
    }

    /// Reads until a message holds all of these.
    pub fn await_message(&mut self, parts: &[&str]) -> Vec<u8> {
        loop {
            let mut header = String::new();
            while !header.ends_with("\r\n\r\n") {
                assert!(
                    self.output.read_line(&mut header).unwrap_or(0) > 0,
                    "no answer from {}",
                    self.program
                );
            }
            let mut body = vec![0; header.split_whitespace().nth(1).unwrap().parse().unwrap()];
            self.output.read_exact(&mut body).unwrap();
            if parts
                .iter()
                .all(|part| memchr::memmem::find(&body, part.as_bytes()).is_some())
            {
                return body;
            }
        }
    }

    pub fn request(&mut self, method: &str, params: Value) -> Vec<u8> {
        self.count += 1;
        self.send(json!({"id": format!("r{}", self.count), "method": method, "params": params}));
        self.await_message(&[&format!("\"id\":\"r{}\"", self.count), "\"result\""])
    }

    fn diagnostics(&mut self) {
        self.await_message(&["publishDiagnostics", &format!("\"uri\":\"{}\"", self.uri)]);
    }

    /// The text of a full sync, for a server that takes no other, is prepared by the caller.
    pub fn change(&mut self, whole: Option<&str>) {
        self.count += 1;
        let at = json!({"line": self.line, "character": 2});
        let change = whole.map_or(
            json!({"range": {"start": at, "end": at}, "text": "x"}),
            |text| json!({"text": text}),
        );
        self.send(json!({"method": "textDocument/didChange", "params": {"textDocument": {"uri": self.uri, "version": self.count}, "contentChanges": [change]}}));
        self.diagnostics();
    }

    pub fn line(&self) -> usize {
        self.line
    }

    pub fn code_action(&mut self) {
        let at = json!({"line": self.line, "character": 2});
        self.request("textDocument/codeAction", json!({"textDocument": {"uri": self.uri}, "range": {"start": at, "end": at}, "context": {"diagnostics": []}}));
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
