//! A conversation, journalled turn by turn, so that only a call in flight is ever repeated.

use super::model::{Call, Message};
use crate::store::{Records, Stored};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

const LEFT_OUT: &str = "[Left out to fit the context window. Call the tool again if you need this.]";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// With an id if it is one of the step's messages.
    User {
        id: Option<String>,
        text: String,
    },
    Reply {
        text: String,
        calls: Vec<Call>,
        native: Option<Value>,
    },
    /// Whether the next call, which changes things, has been set going.
    Started(bool),
    Result(String),
    /// The call just made was the step's result.
    Submitted {
        path: String,
        value: Value,
    },
    /// In the turns before the first index long texts are left out; before the second, whole exchanges.
    Trimmed(usize, usize),
}

impl Stored for Turn {}

pub struct Conversation {
    records: Records<Turn>,
    turns: Vec<Turn>,
}

impl Conversation {
    pub fn open(path: PathBuf) -> Result<Self> {
        let (records, turns) = Records::open(path)?;
        Ok(Self { records, turns })
    }

    pub fn add(&mut self, turn: Turn) -> Result<()> {
        // Only what was paid for, or has changed something, is worth waiting for the disk.
        let costly = matches!(turn, Turn::Reply { .. } | Turn::Started(true));
        if costly {
            self.records.append(&turn)?
        } else {
            self.records.append_unsynced(&turn)?
        }
        self.turns.push(turn);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    pub fn has_heard(&self, message: &str) -> bool {
        self.turns.iter().any(|turn| matches!(turn, Turn::User { id: Some(id), .. } if id == message))
    }

    fn since_reply(&self) -> &[Turn] {
        &self.turns[self.turns.iter().rposition(|turn| matches!(turn, Turn::Reply { .. })).unwrap_or(0)..]
    }

    /// The result that the last reply handed in for this step.
    pub fn submitted(&self, step: &str) -> Option<&Value> {
        self.since_reply().iter().find_map(|turn| match turn {
            Turn::Submitted { path, value } if path == step => Some(value),
            _ => None,
        })
    }

    /// The calls of the last reply that have no result yet.
    pub fn unanswered(&self) -> &[Call] {
        let turns = self.since_reply();
        let answered = turns.iter().filter(|turn| matches!(turn, Turn::Result(_) | Turn::Submitted { .. })).count();
        match turns.first() {
            Some(Turn::Reply { calls, .. }) => &calls[answered.min(calls.len())..],
            _ => &[],
        }
    }

    /// Whether the daemon died, or the user cancelled, in the middle of the next call.
    pub fn was_interrupted(&self) -> bool {
        matches!(self.turns.last(), Some(Turn::Started(true)))
    }

    /// Whether the model spoke last, and so needs something to reply to.
    pub fn ends_with_reply(&self) -> bool {
        matches!(self.turns.last(), Some(Turn::Reply { .. }))
    }

    /// What the last call returned.
    pub fn last_result(&self) -> &str {
        if let Some(Turn::Result(text)) = self.turns.last() { text } else { "Received. End your turn now." }
    }

    fn trimmed(&self) -> (usize, usize) {
        self.turns
            .iter()
            .rev()
            .find_map(
                |turn| if let Turn::Trimmed(shortened, dropped) = turn { Some((*shortened, *dropped)) } else { None },
            )
            .unwrap_or((0, 0))
    }

    pub fn messages(&self) -> Vec<Message> {
        self.messages_with(self.trimmed())
    }

    fn messages_with(&self, (shortened, dropped): (usize, usize)) -> Vec<Message> {
        let mut messages = Vec::new();
        let mut open: std::slice::Iter<Call> = [].iter();
        for (index, turn) in self.turns.iter().enumerate() {
            let shorten =
                |text: &str| if index < shortened && text.len() > 400 { LEFT_OUT.to_owned() } else { text.to_owned() };
            let result = match turn {
                Turn::User { text, .. } => {
                    messages.push(Message::User(text.clone()));
                    continue;
                }
                _ if index < dropped => continue,
                Turn::Reply { text, calls, native } => {
                    open = calls.iter();
                    let mut calls = calls.clone();
                    let values = calls
                        .iter_mut()
                        .filter_map(|call| call.arguments.as_object_mut())
                        .flat_map(|arguments| arguments.values_mut());
                    values.for_each(|value| *value = value.as_str().map_or(value.clone(), |text| shorten(text).into()));
                    messages.push(Message::Reply { text: shorten(text), calls, native: native.clone() });
                    continue;
                }
                Turn::Result(text) => shorten(text),
                Turn::Submitted { .. } => "Received.".to_owned(),
                Turn::Started(_) | Turn::Trimmed(..) => continue,
            };
            let Some(call) = open.next().cloned() else { continue };
            match messages.last_mut() {
                Some(Message::Results(results)) => results.push((call, result)),
                _ => messages.push(Message::Results(vec![(call, result)])),
            }
        }
        messages
    }

    /// Leaves out the oldest material until the rest takes at most `bytes`. What the user said always stays.
    /// It cuts deep and seldom, since each cut costs the provider's cache. Returns whether anything went.
    pub fn trim_to(&mut self, bytes: usize) -> Result<bool> {
        let (shortened, dropped) = self.trimmed();
        let replies: Vec<usize> =
            (0..self.turns.len()).filter(|&index| matches!(self.turns[index], Turn::Reply { .. })).collect();
        let Some(&last) = replies.last() else { return Ok(false) };
        let shortening = replies.iter().filter(|&&index| index > shortened).map(|&index| (index, dropped));
        let dropping = replies.iter().filter(|&&index| index > dropped).map(|&index| (last.max(shortened), index));
        let cuts: Vec<(usize, usize)> = shortening.chain(dropping).collect();
        let enough =
            cuts.partition_point(|cut| self.messages_with(*cut).iter().map(Message::size).sum::<usize>() > bytes);
        let Some(&(shortened, dropped)) = cuts.get(enough).or(cuts.last()) else { return Ok(false) };
        self.add(Turn::Trimmed(shortened, dropped)).map(|()| true)
    }
}
