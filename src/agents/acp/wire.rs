//! The ways between a step and its agent: the process's pipes, and the socket that serves the
//! tools.

use crate::agents::jsonrpc::{RpcMessage, forward, lines, messages};
use crate::platform::socket_name;
use crate::sandbox::process::spawn_thread;
use anyhow::Result;
use crossbeam_channel::Sender;
use interprocess::local_socket::traits::{ListenerExt, Stream as _};
use interprocess::local_socket::{ListenerOptions, Stream};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// What reaches a step from its agent, by whichever pipe.
pub enum AgentEvent {
    /// From the agent, over ACP.
    Agent(RpcMessage),
    /// From its MCP client, with the way back.
    Tools(RpcMessage, Arc<Stream>),
    /// A line on the agent's standard error.
    Stderr(String),
    Exited,
}

/// Passes on all that a process prints, and returns the way to its standard input.
pub fn connect_pipes(process: &mut Child, incoming: Sender<AgentEvent>) -> Sender<Vec<u8>> {
    let (to_agent, outgoing) = crossbeam_channel::unbounded::<Vec<u8>>();
    if let Some(mut input) = process.stdin.take() {
        spawn_thread(move || {
            while let Ok(message) = outgoing.recv() {
                if input.write_all(&message).is_err() {
                    break;
                }
            }
        });
    }

    if let Some(errors) = process.stderr.take() {
        let incoming = incoming.clone();
        let as_text =
            |line: Vec<u8>| AgentEvent::Stderr(String::from_utf8_lossy(&line).into_owned());
        spawn_thread(move || forward(lines(errors).map(as_text), &incoming));
    }

    if let Some(output) = process.stdout.take() {
        spawn_thread(move || {
            forward(messages(output).map(AgentEvent::Agent), &incoming);
            let _ = incoming.send(AgentEvent::Exited);
        });
    }
    to_agent
}

/// A socket that leads to one step's tools and to nothing else. It is gone when the step ends.
pub struct ToolSocket {
    pub path: PathBuf,
    ended: Arc<AtomicBool>,
}

impl ToolSocket {
    pub fn open(folder: &Path, incoming: Sender<AgentEvent>) -> Result<Self> {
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

fn read_client(stream: &Arc<Stream>, incoming: &Sender<AgentEvent>) {
    let with_way_back = |message| AgentEvent::Tools(message, Arc::clone(stream));
    forward(messages(&**stream).map(with_way_back), incoming);
}

impl Drop for ToolSocket {
    fn drop(&mut self) {
        self.ended.store(true, Ordering::Relaxed);
        // A connection wakes the listener, which then ends.
        let _ = socket_name(&self.path).and_then(Stream::connect);
    }
}

/// The program that the agent starts as its MCP server. It only joins its own input and output to
/// the socket.
pub fn relay(socket: &Path) -> Result<()> {
    let stream = Arc::new(Stream::connect(socket_name(socket)?)?);
    let back = Arc::clone(&stream);
    std::thread::spawn(move || {
        let _ = copy_lines(&*back, std::io::stdout());
        std::process::exit(0);
    });
    Ok(copy_lines(std::io::stdin(), &*stream)?)
}

fn copy_lines(from: impl Read, mut to: impl Write) -> std::io::Result<()> {
    for line in lines(from) {
        to.write_all(&line)?;
    }
    Ok(())
}
