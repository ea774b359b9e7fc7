//! Tells production code from tests, with their fixtures, data and settings.

use crate::text::{Span, pattern};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use regex::Regex;
use std::sync::LazyLock;

static TEST_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?:^|/)(?:tests?|specs?|e2e|test[-_]?(?:data|utils?|helpers?|support|fixtures|d)|\w+[-_.]tests?|(?:__)?fixtures(?:__)?|__tests__|__mocks__|(?:__)?snapshots(?:__)?|golden)/",
    )
});

static TEST_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:tests?[-_.].*|test[A-Z].*|testutils?\..*|.*[-_.](?:tests?|spec|test-d)\.\w+|.*(?:Tests?|Spec|IT)\.(?:java|kt|scala|groovy|cs|php|swift)|conftest\.py|.*fixtures?\b.*|setupTests\..*|.*\.(?:snap|golden|bats))$",
    )
});

static PLAIN_TEST: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:^|/)(?:tests?|__tests__|e2e)/",
        r"(?:^|/)test_[^/]*$",
        r"\.test\.[^/]*$",
        r"(?:_test\.go|_test\.py|_spec\.rb|\.spec\.[jt]sx?)$",
    ];
    pattern(&forms.join("|"))
});

/// Manifests are here too, since they hold the test script and the tests' own dependencies.
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:(?:pytest|tox)\.(?:ini|toml)|setup\.cfg|pyproject\.toml|noxfile\.py|requirements.*\.txt|package\.json|(?:jest|vitest|ava|karma|playwright)\..*|\.mocharc.*|\.rspec|Gemfile|Cargo\.toml|nextest\.toml|go\.mod|pom\.xml|(?:build|settings)\.gradle(?:\.kts)?|(?:GNUm|M|m)akefile|socratic\.toml)$",
    )
});

fn name(file: &str) -> &str {
    file.rsplit('/').next().unwrap_or(file)
}

fn has_ending(file: &str, endings: &[&str]) -> bool {
    file.rsplit_once('.').is_some_and(|(_, ending)| {
        endings
            .iter()
            .any(|other| ending.eq_ignore_ascii_case(other))
    })
}

/// Whether a file is on the tests' side by the conventions of its ecosystem.
pub fn is_for_tests(file: &str) -> bool {
    TEST_FOLDER.is_match(file)
        || TEST_FILE.is_match(name(file))
        || SETTINGS.is_match(name(file))
        || super::drift::is_lock_file(file)
}

/// Whether a program can safely be run without this file, since it is a test.
///
/// [`is_for_tests`] is too wide for that: it takes in manifests, `fixtures.py` and `api-spec.json`.
pub fn is_plainly_a_test(file: &str) -> bool {
    PLAIN_TEST.is_match(file)
}

/// Whether a file holds data, and the source of a test names it.
pub fn is_read_by(file: &str, test: &str) -> bool {
    let data_endings = [
        "json", "jsonl", "yaml", "yml", "toml", "csv", "tsv", "txt", "xml", "out", "expected",
        "dat", "ini",
    ];
    has_ending(file, &data_endings) && test.contains(name(file))
}

pub fn is_documentation(file: &str) -> bool {
    has_ending(file, &["md", "mdx", "rst", "adoc"])
        || ["README", "CHANGE", "LICENSE", "NEWS", "AUTHORS"]
            .iter()
            .any(|start| name(file).starts_with(start))
        || (file.starts_with("docs/") && has_ending(file, &["txt", "png", "svg"]))
}

/// The items of a Rust file that exist only for tests.
pub fn rust_tests(source: &str) -> Vec<Span> {
    let Ok(tokens) = source.parse::<TokenStream>() else {
        return Vec::new();
    };

    let mut spans = Vec::new();
    let mut start = None;
    let mut is_for_tests = false;
    // After a `!`, brackets hold an inner attribute or a macro's arguments, and end the item.
    let mut is_after_bang = false;

    for token in tokens {
        let span = token.span().byte_range();
        let begins = *start.get_or_insert(span.start);
        let ends_item = match &token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                is_for_tests |=
                    !is_after_bang && marks_a_test(&group.stream().to_string().replace(' ', ""));
                is_after_bang
            }
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            TokenTree::Punct(mark) => mark.as_char() == ';',
            _ => false,
        };
        is_after_bang = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '!');

        if ends_item {
            let end = span.end + usize::from(source[span.end..].starts_with(';'));
            if is_for_tests {
                spans.push(begins..end);
            }
            is_for_tests = false;
            start = None;
        }
    }

    // The parser keeps every text that it has seen on this thread.
    proc_macro2::extra::invalidate_current_thread_spans();
    spans
}

fn marks_a_test(attribute: &str) -> bool {
    let name = attribute.split('(').next().unwrap_or("");
    matches!(
        name.rsplit("::").next(),
        Some("test" | "rstest" | "test_case")
    ) || attribute == "cfg(test)"
        || attribute.starts_with("cfg(all(test,")
}

/// The production code of one version of a Rust file, with the tests of another.
pub fn with_rust_tests(code: &str, tests: &str) -> String {
    let mut joined = code.to_owned();
    for span in rust_tests(code).into_iter().rev() {
        joined.replace_range(span, "");
    }
    for span in rust_tests(tests) {
        joined += &format!("\n{}\n", &tests[span]);
    }
    joined
}
