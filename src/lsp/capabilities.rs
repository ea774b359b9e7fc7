//! What a client can do, as plain flags, and what the server announces.

use super::protocol;
use crate::text::position::Encoding;
use ls_types::{
    ClientCapabilities, CodeActionProviderCapability, CodeLensOptions, DocumentSymbolOptions,
    ExecuteCommandOptions, HoverProviderCapability, MarkupKind, OneOf, PositionEncodingKind,
    SaveOptions, ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions,
    WorkDoneProgressOptions, WorkspaceFoldersServerCapabilities, WorkspaceServerCapabilities,
};

/// The encodings with their names in LSP, the preferred one first.
const ENCODINGS: [(Encoding, PositionEncodingKind); 3] = [
    (Encoding::Utf8, PositionEncodingKind::UTF8),
    (Encoding::Utf32, PositionEncodingKind::UTF32),
    (Encoding::Utf16, PositionEncodingKind::UTF16),
];

/// The encoding that the server chooses among those that a client offers.
pub fn choose_encoding(offered: &[PositionEncodingKind]) -> Encoding {
    let chosen = ENCODINGS
        .into_iter()
        .find(|(_, name)| offered.contains(name));
    chosen.map(|(encoding, _)| encoding).unwrap_or_default()
}

#[derive(Default)]
pub struct Abilities {
    pub edits: bool,
    pub versioned_edits: bool,
    pub show_document: bool,
    pub action_literals: bool,
    pub nested_symbols: bool,
    pub markdown_hover: bool,
    pub progress: bool,
    pub lens_refresh: bool,
    pub hint_refresh: bool,
}

impl Abilities {
    pub fn of(capabilities: ClientCapabilities, editor: Option<&str>) -> Self {
        let workspace = capabilities.workspace.unwrap_or_default();
        let window = capabilities.window.unwrap_or_default();
        let document = capabilities.text_document.unwrap_or_default();

        let edit = workspace.workspace_edit.unwrap_or_default();
        let lens_refresh = workspace.code_lens.and_then(|lens| lens.refresh_support);
        let hint = workspace.inlay_hint.unwrap_or_default();
        let action = document.code_action.unwrap_or_default();
        let symbol = document.document_symbol.unwrap_or_default();
        let hover_formats = document.hover.and_then(|hover| hover.content_format);

        Self {
            edits: workspace.apply_edit == Some(true),
            // Neovim declares only resource operations, which imply document changes.
            versioned_edits: edit.document_changes == Some(true)
                || edit.resource_operations.is_some(),
            // Helix 25.07 shows documents without declaring it.
            show_document: window
                .show_document
                .map_or(editor == Some("helix"), |show| show.support),
            action_literals: action.code_action_literal_support.is_some(),
            nested_symbols: symbol.hierarchical_document_symbol_support == Some(true),
            markdown_hover: hover_formats.is_some_and(|all| all.contains(&MarkupKind::Markdown)),
            progress: window.work_done_progress == Some(true),
            lens_refresh: lens_refresh == Some(true),
            hint_refresh: hint.refresh_support == Some(true),
        }
    }
}

pub fn server_capabilities(encoding: Encoding) -> ServerCapabilities {
    let chosen = ENCODINGS.into_iter().find(|(known, _)| *known == encoding);
    let save = SaveOptions {
        include_text: Some(false),
    };
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(save.into()),
        ..Default::default()
    };

    ServerCapabilities {
        position_encoding: chosen.map(|(_, name)| name),
        text_document_sync: Some(sync.into()),
        code_action_provider: Some(CodeActionProviderCapability::Simple(true)),
        code_lens_provider: Some(CodeLensOptions {
            resolve_provider: Some(false),
        }),
        hover_provider: Some(HoverProviderCapability::Simple(true)),
        definition_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Right(DocumentSymbolOptions {
            label: Some("Socratic".to_owned()),
            work_done_progress_options: WorkDoneProgressOptions::default(),
        })),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        inlay_hint_provider: Some(OneOf::Left(true)),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: protocol::COMMANDS.map(str::to_owned).into(),
            ..Default::default()
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(WorkspaceFoldersServerCapabilities {
                supported: Some(true),
                change_notifications: Some(OneOf::Left(true)),
            }),
            file_operations: None,
        }),
        ..Default::default()
    }
}
