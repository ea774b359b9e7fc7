//! One file: its text on disk, its copies in editors, and the patches on their way to it.
//!
//! This decides, and does no IO. With an editor on the file the disk is left alone; a patch goes to the buffer
//! that was edited last, counts as delivered when a change from the editor shows it, and is pending until it is on disk.

use super::{ClientId, OwnFault, catch_panic};
use crate::doc::Doc;
use crate::doc::patch::Patch;
use crate::text::diff::{self, Edit};
use crate::text::{self, same_text};
use ropey::Rope;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

/// How long an editor has to bring back an unsaved buffer after a restart, to finish a save, and to report a save or a reload.
const RECONNECTS_WITHIN: Duration = Duration::from_secs(2);
const SAVES_WITHIN: Duration = Duration::from_secs(1);
const REPORTS_WITHIN: Duration = Duration::from_millis(300);

/// How many versions of the file are remembered for a buffer that has not caught up.
const REMEMBERED: usize = 8;
/// How many replaced versions are kept for an editor that has yet to open one, and up to what size.
const PREVIOUS_VERSIONS: usize = 3;
const LONGEST_PREVIOUS: usize = 1 << 20;
/// A shorter part of an edit could have been typed, so it is no sign that the edit has arrived.
const SHORTEST_FRAGMENT: usize = 9;

/// A patch is known by its run's key and its number in that run's journal.
pub type PatchId = (usize, u64);

struct Waiting {
    id: PatchId,
    patch: Patch,
    /// An earlier daemon put it in a buffer, whose editor may be about to reconnect.
    inherited: bool,
}

struct Sent {
    ids: Vec<PatchId>,
    version: i32,
    expected: String,
    /// The new texts that the buffer did not hold before.
    fragments: Vec<String>,
    answered: bool,
}

impl Sent {
    /// An editor's word that it applied an edit proves nothing, so only the text does.
    fn shows_in(&self, text: &str, waiting: &[Waiting]) -> bool {
        let has_every_fragment =
            || !self.fragments.is_empty() && self.fragments.iter().all(|it| text.contains(it));
        let patches = waiting.iter().filter(|it| self.ids.contains(&it.id));
        text == self.expected || has_every_fragment() || is_applied(patches, text)
    }
}

pub struct Buffer {
    client: ClientId,
    /// What the editor's changes are applied to.
    pub rope: Rope,
    /// The rope's text in one piece, which parsing and patching need.
    pub text: String,
    pub version: i32,
    takes_edits: bool,
    /// The disk's text when the buffer last agreed with it, and each text that the disk has had since.
    bases: Vec<Rc<str>>,
    dirty: bool,
    /// When it was last opened or changed, as a count.
    active: u64,
    has: BTreeSet<PatchId>,
    sent: Option<Sent>,
}

impl Buffer {
    fn is_outdated(&self) -> bool {
        self.bases.len() > 1
    }

    /// Works out which version of the file the text is, or derives from.
    fn compare(&mut self) {
        let matched = self
            .bases
            .iter()
            .rposition(|base| same_text(base, &self.text));
        self.dirty = matched.is_none();
        if let Some(index @ 1..) = matched {
            self.bases.drain(..index);
            // It was reloaded, and holds only what the file holds.
            self.has.clear();
            self.sent = None;
        }
    }
}

/// What has to be done next for a document's patches.
#[derive(Debug, PartialEq)]
pub enum Move {
    Write {
        text: String,
        ids: Vec<PatchId>,
    },
    Edit {
        client: ClientId,
        version: i32,
        before: String,
        edits: Vec<Edit>,
    },
    Delivered {
        ids: Vec<PatchId>,
        disk: String,
    },
    Settled(Vec<PatchId>),
}

/// How a client's copy stands to the text that runs are evaluated on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BufferState {
    Current,
    ChangedOnDisk,
    ChangedElsewhere,
}

#[derive(Default)]
pub struct Document {
    disk: Option<Rc<str>>,
    /// The versions before, which an editor may have read just before they were replaced.
    previous: Vec<Rc<str>>,
    buffers: Vec<Buffer>,
    waiting: Vec<Waiting>,
    moves: Vec<Move>,
    clock: u64,
    current: Option<Rc<Doc>>,
    is_current: bool,
    /// The file has just changed under a buffer. That may be its editor's own save, of which word is on its way.
    in_doubt: bool,
    /// The file looks half saved. It is not believed until it has stayed so for a while.
    half_saved: bool,
    /// Work on this text has panicked. Its patches wait until the text changes.
    has_fault: bool,
}

/// A patch comes back from the journal at every start, so a panic in one must not end the daemon.
fn apply<'p>(
    patches: impl IntoIterator<Item = &'p Waiting>,
    text: &str,
) -> Result<String, OwnFault> {
    catch_panic(|| {
        let patches = patches.into_iter();
        patches.fold(text.to_owned(), |text, waiting| waiting.patch.apply(&text))
    })
}

/// Whether the patches would leave a text as it is.
fn is_applied<'p>(patches: impl IntoIterator<Item = &'p Waiting>, text: &str) -> bool {
    apply(patches, text).is_ok_and(|patched| patched == text)
}

impl Document {
    pub fn new(disk: Option<&str>) -> Self {
        Self {
            disk: disk.map(Rc::from),
            ..Self::default()
        }
    }

    pub fn disk(&self) -> Option<&str> {
        self.disk.as_deref()
    }

    pub fn buffer(&self, client: ClientId) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| buffer.client == client)
    }

    pub fn has_fault(&self) -> bool {
        self.has_fault
    }

    pub fn mark_fault(&mut self) {
        self.has_fault = true;
    }

    pub fn is_open(&self) -> bool {
        !self.buffers.is_empty()
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn is_unsaved(&self) -> bool {
        self.buffers.iter().any(|buffer| buffer.dirty)
    }

    /// The text of the buffer that was edited last, if any has unsaved changes.
    pub fn unsaved_text(&self) -> Option<&str> {
        let unsaved = self.buffers.iter().filter(|buffer| buffer.dirty);
        unsaved
            .max_by_key(|buffer| buffer.active)
            .map(|buffer| buffer.text.as_str())
    }

    /// The buffer whose text counts, if any differs from the disk.
    fn lead(&self) -> Option<&Buffer> {
        self.buffers
            .iter()
            .filter(|buffer| !buffer.is_outdated() && (buffer.dirty || !buffer.has.is_empty()))
            .max_by_key(|buffer| buffer.active)
    }

    fn missing_from<'d>(&'d self, buffer: Option<&'d Buffer>) -> impl Iterator<Item = &'d Waiting> {
        self.waiting
            .iter()
            .filter(move |waiting| buffer.is_none_or(|buffer| !buffer.has.contains(&waiting.id)))
    }

    /// Patches wait for a file that is missing or empty, as on another branch or in mid-save, unless one of them makes it.
    fn can_exist(&self) -> bool {
        self.disk().is_some_and(|text| !text.is_empty())
            || self.waiting.iter().any(|waiting| {
                matches!(
                    waiting.patch,
                    Patch::Create { .. } | Patch::Generate { .. } | Patch::Line { .. }
                )
            })
    }

    /// The text with every pending patch applied.
    pub fn current(&mut self) -> Option<Rc<Doc>> {
        if !self.is_current {
            self.is_current = true;
            let text = self.patched_text().unwrap_or_else(|OwnFault| {
                self.has_fault = true;
                self.base_text().map(Rc::from)
            });
            self.current = text.map(|text| match &self.current {
                Some(doc) if *doc.text() == *text => Rc::clone(doc),
                Some(doc) => Rc::new(doc.revised(text)),
                None => Rc::new(Doc::sharing(text)),
            });
        }
        self.current.clone()
    }

    /// The text that pending patches are applied to.
    fn base_text(&self) -> Option<&str> {
        match self.lead() {
            Some(buffer) => Some(&buffer.text),
            None => self.disk().or(self.can_exist().then_some("")),
        }
    }

    fn patched_text(&self) -> Result<Option<Rc<str>>, OwnFault> {
        let lead = self.lead();
        if lead.is_none() && self.waiting.is_empty() {
            // Most files are as the disk has them, and their text is held once.
            return Ok(self.disk.clone());
        }

        let Some(base) = self.base_text() else {
            return Ok(None);
        };
        if self.missing_from(lead).next().is_none() {
            return Ok(Some(base.into()));
        }
        Ok(Some(apply(self.missing_from(lead), base)?.into()))
    }

    /// What [`Self::current`] returned last.
    pub fn last_current(&self) -> Option<Rc<Doc>> {
        self.current.clone()
    }

    /// Whether nothing has happened since the last call of [`Self::current`].
    pub fn is_settled(&self) -> bool {
        self.is_current
    }

    pub fn buffer_state(&self, client: ClientId) -> BufferState {
        match (self.buffer(client), self.lead()) {
            (Some(buffer), _) if buffer.is_outdated() => BufferState::ChangedOnDisk,
            (Some(buffer), Some(lead))
                if lead.client != client && !same_text(&lead.text, &buffer.text) =>
            {
                BufferState::ChangedElsewhere
            }
            _ => BufferState::Current,
        }
    }

    /// How another editor's unsaved text differs from the text that counts.
    pub fn dispute(&self) -> Option<String> {
        let lead = self.lead()?;
        let other = self.buffers.iter().find(|other| {
            other.client != lead.client
                && other.dirty
                && !other.is_outdated()
                && !same_text(&other.text, &lead.text)
        })?;
        Some(diff::hunks(&other.text, &lead.text, 0))
    }

    /// Takes in what the file holds, unless it looks half saved. Returns whether that is news.
    pub fn read(&mut self, disk: Option<&str>) -> bool {
        let cut_short = |buffer: &Buffer| {
            buffer.text.starts_with(disk.unwrap_or(""))
                && !same_text(&buffer.text, disk.unwrap_or(""))
        };
        let half_saved = self.disk() != disk && self.buffers.iter().any(cut_short);

        let look_has_changed = self.half_saved != half_saved;
        self.half_saved = half_saved;
        let text_has_changed = !half_saved && self.believe(disk);
        look_has_changed || text_has_changed
    }

    /// Takes this for the file's text, however it looks.
    pub fn believe(&mut self, disk: Option<&str>) -> bool {
        self.half_saved = false;
        if self.disk() == disk {
            return false;
        }
        self.has_fault = false;

        let replaced = std::mem::replace(&mut self.disk, disk.map(Rc::from));
        self.previous
            .extend(replaced.filter(|text| text.len() < LONGEST_PREVIOUS));
        self.previous
            .drain(..self.previous.len().saturating_sub(PREVIOUS_VERSIONS));
        self.is_current = false;

        let Some(text) = self.disk.clone() else {
            return true;
        };
        for index in 0..self.buffers.len() {
            let buffer = &mut self.buffers[index];
            if same_text(&buffer.text, &text) {
                self.agree(index);
            } else if buffer
                .bases
                .last()
                .is_none_or(|last| !same_text(last, &text))
            {
                self.in_doubt |= !buffer.is_outdated();
                buffer.bases.push(Rc::clone(&text));
                if buffer.bases.len() > REMEMBERED {
                    buffer.bases.remove(1);
                }
            }
        }
        true
    }

    /// A buffer has been written to disk, with the patches that it holds.
    fn agree(&mut self, index: usize) {
        let buffer = &mut self.buffers[index];
        buffer.bases = vec![self.disk.clone().unwrap_or_default()];
        buffer.compare();
        let saved = std::mem::take(&mut buffer.has);
        self.settle(saved.into_iter().collect());
    }

    fn settle(&mut self, ids: Vec<PatchId>) {
        self.is_current = false;
        self.waiting.retain(|waiting| !ids.contains(&waiting.id));
        for buffer in &mut self.buffers {
            buffer.has.retain(|id| !ids.contains(id));
        }
        if !ids.is_empty() {
            self.moves.push(Move::Settled(ids));
        }
    }

    fn index(&self, client: ClientId) -> Option<usize> {
        self.buffers
            .iter()
            .position(|buffer| buffer.client == client)
    }

    pub fn open(&mut self, client: ClientId, text: String, version: i32, takes_edits: bool) {
        self.close(client);
        self.clock += 1;

        // The editor may have read the file just before it was replaced.
        let differs = self.disk().is_some_and(|disk| !same_text(disk, &text));
        let earlier = self
            .previous
            .iter()
            .find(|previous| differs && same_text(previous, &text))
            .cloned();
        let bases = earlier
            .into_iter()
            .chain([self.disk.clone().unwrap_or_default()])
            .collect();

        let mut buffer = Buffer {
            client,
            rope: Rope::from_str(&text),
            text,
            version,
            takes_edits,
            bases,
            dirty: false,
            active: self.clock,
            has: BTreeSet::new(),
            sent: None,
        };
        buffer.compare();
        self.buffers.push(buffer);
        self.adopt_inherited();
    }

    /// An unsaved buffer that comes back after a restart still holds what it was sent.
    fn adopt_inherited(&mut self) {
        let inherited: Vec<&Waiting> = self
            .waiting
            .iter()
            .filter(|waiting| waiting.inherited)
            .collect();
        let holds = |buffer: &&mut Buffer| {
            buffer.dirty
                && inherited
                    .iter()
                    .any(|waiting| is_applied([*waiting], &buffer.text))
        };
        if let Some(buffer) = self.buffers.iter_mut().find(holds) {
            buffer
                .has
                .extend(inherited.iter().map(|waiting| waiting.id));
            for waiting in &mut self.waiting {
                waiting.inherited = false;
            }
        }
    }

    pub fn change(&mut self, client: ClientId, text: impl Into<Rope>, version: i32) {
        let Some(index) = self.index(client) else {
            return;
        };
        self.clock += 1;
        self.is_current = false;
        self.has_fault = false;

        let buffer = &mut self.buffers[index];
        buffer.rope = text.into();
        buffer.text.clear();
        buffer.text.extend(buffer.rope.chunks());
        buffer.version = version;
        buffer.active = self.clock;
        buffer.compare();

        let has_arrived = |sent: &mut Sent| sent.shows_in(&buffer.text, &self.waiting);
        if let Some(sent) = buffer.sent.take_if(has_arrived) {
            self.deliver(index, sent.ids);
        }
    }

    fn deliver(&mut self, index: usize, mut ids: Vec<PatchId>) {
        ids.retain(|id| self.waiting.iter().any(|waiting| waiting.id == *id));
        self.is_current = false;
        if !self.buffers[index].dirty
            && !self.buffers[index].is_outdated()
            && self.buffers[index].has.is_empty()
        {
            return self.settle(ids);
        }
        self.buffers[index].has.extend(&ids);
        self.moves.push(Move::Delivered {
            ids,
            disk: text::digest(self.disk()),
        });
    }

    /// The editor has replied to an edit, whatever it said.
    pub fn answered(&mut self, client: ClientId) {
        if let Some(sent) = self
            .index(client)
            .and_then(|index| self.buffers[index].sent.as_mut())
        {
            sent.answered = true;
        }
    }

    /// The file held this buffer's text a moment ago. It may hold the next save by now, so read it afterwards.
    pub fn saved(&mut self, client: ClientId) {
        let Some(index) = self.index(client) else {
            return;
        };
        let text = self.buffers[index].text.clone();
        if !self.disk().is_some_and(|disk| same_text(disk, &text)) {
            self.believe(Some(&text));
        }
        self.agree(index);
    }

    pub fn close(&mut self, client: ClientId) {
        self.has_fault = false;
        self.is_current = false;
        let Some(buffer) = self.index(client).map(|index| self.buffers.remove(index)) else {
            return;
        };
        // An editor that quits as it saves may not say that it saved.
        if buffer.is_outdated() {
            self.settle_if_on_disk(buffer.has.into_iter().collect());
        }
    }

    /// Patches are applied in order, so if the file has the last that leaves a trace, it has had them all.
    fn settle_if_on_disk(&mut self, ids: Vec<PatchId>) {
        let telling = self.waiting.iter().rfind(|waiting| {
            ids.contains(&waiting.id)
                && !matches!(waiting.patch, Patch::SetLine { .. } | Patch::Remove { .. })
        });
        if let Some(last) = telling
            .filter(|last| self.disk().is_some_and(|disk| is_applied([*last], disk)))
            .map(|last| last.id)
        {
            self.settle(ids.into_iter().filter(|id| *id <= last).collect());
        }
    }

    /// Adds a run's patches. Each comes with the digest that the file had when it was delivered, if it was.
    pub fn queue(&mut self, patches: Vec<(PatchId, Patch, Option<String>)>) {
        let mut overtaken = Vec::new();
        for (id, patch, delivered) in patches {
            if delivered
                .as_ref()
                .is_some_and(|digest| *digest != text::digest(self.disk()))
            {
                overtaken.push(id);
            }
            self.waiting.push(Waiting {
                id,
                patch,
                inherited: delivered.is_some(),
            });
        }
        self.is_current = false;
        self.settle_if_on_disk(overtaken);
        self.adopt_inherited();
    }

    /// Drops the patches of a run that is no longer held. Its journal still has them.
    pub fn withdraw(&mut self, run: usize) {
        self.waiting.retain(|waiting| waiting.id.0 != run);
        self.has_fault = false;
        self.is_current = false;
    }

    /// How long the patches should wait for word from an editor before [`Self::stop_awaiting`], if they should.
    pub fn awaits_editor(&self) -> Option<Duration> {
        if self.waiting.iter().any(|waiting| waiting.inherited) {
            return Some(RECONNECTS_WITHIN);
        }
        if self.half_saved {
            return Some(SAVES_WITHIN);
        }
        (self.in_doubt && self.has_waiting() && self.buffers.iter().any(Buffer::is_outdated))
            .then_some(REPORTS_WITHIN)
    }

    pub fn stop_awaiting(&mut self) {
        self.in_doubt = false;
        for waiting in &mut self.waiting {
            waiting.inherited = false;
        }
    }

    /// The write that [`Move::Write`] asked for has been made.
    pub fn written(&mut self, text: &str, ids: Vec<PatchId>) {
        self.settle(ids);
        self.believe(Some(text));
    }

    pub fn next_move(&mut self) -> Option<Move> {
        let may_plan = self.has_waiting() && !self.has_fault && self.awaits_editor().is_none();
        if self.moves.is_empty() && may_plan && self.plan().is_err() {
            self.has_fault = true;
            self.is_current = false;
        }
        (!self.moves.is_empty()).then(|| self.moves.remove(0))
    }

    fn plan(&mut self) -> Result<(), OwnFault> {
        if let Some(index) = self.buffer_to_edit() {
            return self.plan_edit(index);
        }

        if !self.is_unsaved() && self.can_exist() {
            self.moves.push(Move::Write {
                text: apply(&self.waiting, self.disk().unwrap_or(""))?,
                ids: self.waiting.iter().map(|waiting| waiting.id).collect(),
            });
        }
        Ok(())
    }

    /// The index of the buffer that gets the patches, if they do not go to the disk.
    fn buffer_to_edit(&self) -> Option<usize> {
        let up_to_date = self
            .buffers
            .iter()
            .filter(|buffer| !buffer.is_outdated() && buffer.takes_edits && self.disk.is_some());
        // One edit at a time is on its way, or two buffers could both end up changed.
        let preferred = up_to_date.max_by_key(|buffer| (buffer.sent.is_some(), buffer.active));
        let buffer = self.lead().or(preferred).filter(|it| it.takes_edits)?;
        self.index(buffer.client)
    }

    fn plan_edit(&mut self, index: usize) -> Result<(), OwnFault> {
        let buffer = &self.buffers[index];
        let ids: Vec<PatchId> = self.missing_from(Some(buffer)).map(|it| it.id).collect();
        // An edit is sent again only after a reply and a change that does not show it.
        let is_under_way = |sent: &Sent| !sent.answered || sent.version == buffer.version;
        if ids.is_empty() || buffer.sent.as_ref().is_some_and(is_under_way) {
            return Ok(());
        }

        let expected = apply(self.missing_from(Some(buffer)), &buffer.text)?;
        if expected == buffer.text {
            self.deliver(index, ids);
            return Ok(());
        }

        let buffer = &mut self.buffers[index];
        let edits = diff::edits(&buffer.text, &expected);
        let fragments = edits
            .iter()
            .map(|edit| edit.text.trim().to_owned())
            .filter(|it| it.len() >= SHORTEST_FRAGMENT && !buffer.text.contains(it))
            .collect();
        buffer.sent = Some(Sent {
            ids,
            version: buffer.version,
            expected,
            fragments,
            answered: false,
        });
        self.moves.push(Move::Edit {
            client: buffer.client,
            version: buffer.version,
            before: buffer.text.clone(),
            edits,
        });
        Ok(())
    }
}
