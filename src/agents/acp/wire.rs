//! The socket that one step's tools are served on.

use crate::agents::jsonrpc::{RpcMessage, forward, lines, messages};
use crate::platform::socket_name;
use crate::sandbox::process::spawn_thread;
use anyhow::Result;
use crossbeam_channel::Sender;
use interprocess::local_socket::traits::{ListenerExt, Stream as _};
use interprocess::local_socket::{ListenerOptions, Stream};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// What reaches a step from its agent, by whichever pipe.
pub enum Incoming {
    /// From the agent, over ACP.
    Agent(RpcMessage),
    /// From its MCP client, with the way back.
    Tools(RpcMessage, Arc<Stream>),
    /// A line on the agent's standard error.
    Stderr(String),
    Exited,
}

/// A socket that leads to one step's tools and to nothing else. It is gone when the step ends.
pub struct ToolSocket {
    pub path: PathBuf,
    ended: Arc<AtomicBool>,
}

impl ToolSocket {
    pub fn open(folder: &Path, incoming: Sender<Incoming>) -> Result<Self> {
        let name = crate::text::digest([folder.as_os_str().as_encoded_bytes()]);
        let socket = Self {
            path: crate::platform::socket_path([folder.to_owned()], &name[..8])?,
            ended: Arc::default(),
        };
        let listener = ListenerOptions::new()
            .name(socket_name(&socket.path)?)
            .create_sync()?;

        let ended = Arc::clone(&socket.ended);
        spawn_thread(move || {
            for stream in listener.incoming().flatten() {
                if ended.load(Ordering::Relaxed) {
                    break;
                }
                let incoming = incoming.clone();
                spawn_thread(move || read_client(&Arc::new(stream), &incoming));
            }
        });
        Ok(socket)
    }
}

fn read_client(stream: &Arc<Stream>, incoming: &Sender<Incoming>) {
    let with_way_back = |message| Incoming::Tools(message, Arc::clone(stream));
    forward(messages(&**stream).map(with_way_back), incoming);
}

impl Drop for ToolSocket {
    fn drop(&mut self) {
        self.ended.store(true, Ordering::Relaxed);
        // A connection wakes the listener, which then ends.
        let _ = socket_name(&self.path).and_then(Stream::connect);
    }
}

/// The program that the agent starts as its MCP server. It only joins its own input and output to the socket.
pub fn relay(socket: &Path) -> Result<()> {
    let stream = Arc::new(Stream::connect(socket_name(socket)?)?);
    let back = Arc::clone(&stream);
    std::thread::spawn(move || {
        let _ = lines(&*back).try_for_each(|line| std::io::stdout().write_all(&line));
        std::process::exit(0);
    });
    Ok(lines(std::io::stdin()).try_for_each(|line| (&*stream).write_all(&line))?)
}
