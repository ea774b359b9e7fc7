//! A loopback HTTP server that hands each request its raw connection, so that a reply can be cut or held.

use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub text: String,
    pub body: Value,
}

fn read(stream: &mut TcpStream) -> Option<Request> {
    let mut bytes = Vec::new();
    let mut piece = [0; 65_536];
    loop {
        let length = stream.read(&mut piece).ok().filter(|length| *length > 0)?;
        bytes.extend(&piece[..length]);

        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(&bytes).ok()? else {
            continue;
        };

        let headers: BTreeMap<String, String> = head
            .headers
            .iter()
            .map(|header| {
                (
                    header.name.to_lowercase(),
                    String::from_utf8_lossy(header.value).into_owned(),
                )
            })
            .collect();

        let announced = headers.get("content-length");
        let body_length = announced.map_or(0, |length| length.parse().unwrap());
        if bytes.len() - start >= body_length {
            let text = String::from_utf8_lossy(&bytes[start..]).into_owned();
            return Some(Request {
                method: head.method?.to_owned(),
                path: head.path?.to_owned(),
                headers,
                body: serde_json::from_str(&text).unwrap_or_default(),
                text,
            });
        }
    }
}

/// Returns the server's address, as `http://127.0.0.1:PORT`.
pub fn serve(handle: impl Fn(Request, &mut TcpStream) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let handle = Arc::new(handle);
    let address = format!("http://{}", listener.local_addr().unwrap());

    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let handle = Arc::clone(&handle);
            std::thread::spawn(move || {
                if let Some(request) = read(&mut stream) {
                    handle(request, &mut stream);
                }
            });
        }
    });

    address
}

/// The body ends where the connection does.
pub fn respond(stream: &mut TcpStream, status: u16, headers: &str, body: &str) {
    let _ = stream.write_all(
        format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}").as_bytes(),
    );
}

pub fn respond_json(stream: &mut TcpStream, status: u16, headers: &str, body: &Value) {
    respond(
        stream,
        status,
        &format!("content-type: application/json\r\n{headers}"),
        &body.to_string(),
    );
}
