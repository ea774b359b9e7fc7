//! The socket that one step's tools are served on.

use crate::agents::jsonrpc::{Message, lines, messages};
use crate::platform::socket_name;
use anyhow::Result;
use crossbeam_channel::Sender;
use interprocess::local_socket::traits::{ListenerExt, Stream as _};
use interprocess::local_socket::{ListenerOptions, Stream};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub enum Heard {
    /// From the agent, over ACP.
    Agent(Message),
    /// From its MCP client, with the way back.
    Tools(Message, Arc<Stream>),
    /// A line on the agent's standard error.
    Complaint(String),
    Exited,
}

/// It leads to this step's tools and to nothing else, and is gone when the step ends.
pub struct ToolSocket {
    pub path: PathBuf,
    ended: Arc<AtomicBool>,
}

impl ToolSocket {
    pub fn open(folder: &Path, heard: Sender<Heard>) -> Result<Self> {
        let name = crate::text::digest([folder.as_os_str().as_encoded_bytes()]);
        let socket = Self {
            path: crate::platform::socket_path([folder.to_owned()], &name[..8])?,
            ended: Arc::default(),
        };
        let (listener, ended) = (
            ListenerOptions::new()
                .name(socket_name(&socket.path)?)
                .create_sync()?,
            Arc::clone(&socket.ended),
        );
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !ended.load(Ordering::Relaxed))
            {
                let (stream, heard) = (Arc::new(stream), heard.clone());
                std::thread::spawn(move || {
                    messages(&*stream).all(|message| {
                        heard
                            .send(Heard::Tools(message, Arc::clone(&stream)))
                            .is_ok()
                    })
                });
            }
        });
        Ok(socket)
    }
}

impl Drop for ToolSocket {
    fn drop(&mut self) {
        self.ended.store(true, Ordering::Relaxed);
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
