//! Paths to URIs and back. The conversions of `Uri` itself lose bytes that are not UTF-8 and
//! misread Windows shares, so these go through `url`.

use ls_types::Uri;
use std::path::{Path, PathBuf};
use url::Url;

/// What RFC 3986 allows unescaped after the host, besides letters and digits.
const ALLOWED_PUNCTUATION: &[u8] = b"-._~!$&'()*+,;=:@/?#";

/// Returns None for a relative path.
pub fn from_path(path: impl AsRef<Path>) -> Option<Uri> {
    let mut text = String::from(Url::from_file_path(path).ok()?);
    make_valid(&mut text);
    text.parse().ok()
}

/// Returns None for a URI that names no file.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    let url = Url::parse(uri.as_str()).ok()?;
    if url.scheme() != "file" {
        return None;
    }
    url.to_file_path().ok()
}

/// Escapes what `Uri` refuses and some editors leave as it is, such as the brackets of `[id].ts`.
pub(super) fn make_valid(text: &mut String) {
    if text.parse::<Uri>().is_ok() {
        return;
    }

    let bytes = text.as_bytes();
    let mut escaped = String::with_capacity(bytes.len());
    for (at, &byte) in bytes.iter().enumerate() {
        let starts_escape = matches!(
            bytes[at..],
            [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit()
        );
        if starts_escape || byte.is_ascii_alphanumeric() || ALLOWED_PUNCTUATION.contains(&byte) {
            escaped.push(char::from(byte));
        } else {
            escaped += &format!("%{byte:02X}");
        }
    }
    *text = escaped;
}
