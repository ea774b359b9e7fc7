//! Diffs and three-way merges of text.

use proptest::prelude::*;
use socratic::doc::patch::Patch;
use socratic::text::diff;

#[test]
fn hunks_are_printed_as_git_prints_them() {
    let old = "Title\n\n- one\n- two\r\n- \0three";
    let new = "Title\n\n- one\n- 2\r\n- \0three";
    assert_eq!(
        diff::hunks(old, new, 1),
        "@@ -3,3 +3,3 @@ Title\n - one\n-- two\r\n+- 2\r\n - \0three\n\\ No newline at end of file\n"
    );
    assert_eq!(diff::hunks("", "a\n", 1), "@@ -0,0 +1 @@\n+a\n");
    assert_eq!(diff::hunks(old, old, 1), "");
}

#[test]
fn a_merge_keeps_every_byte() {
    let merged = diff::merge(
        b"a\r\n\0\x01\x010\xff\nb",
        b"A\0\r\n\0\x01\x010\xff\nb",
        b"a\r\n\0\x01\x010\xff\nB\xfe",
    );
    assert_eq!(merged, Ok(b"A\0\r\n\0\x01\x010\xff\nB\xfe".to_vec()));
}

#[test]
fn a_conflict_holds_both_sides_between_markers() {
    let conflict = |now: &str, new: &str| diff::merge_into_buffer("a", now, new).unwrap_err();
    assert_eq!(
        conflict("b\0", "c"),
        "<<<<<<< ours\nb\0\n=======\nc\n>>>>>>> theirs\n"
    );
    assert_eq!(
        conflict("", "c"),
        "<<<<<<< ours\n=======\nc\n>>>>>>> theirs\n"
    );
    assert_eq!(
        conflict("b\r\n", ""),
        "<<<<<<< ours\r\nb\r\n=======\r\n>>>>>>> theirs\r\n"
    );
}

#[test]
fn a_merge_into_a_buffer_keeps_a_lone_carriage_return() {
    let patch = Patch::Merge {
        old: "a\rb\nc\n".into(),
        new: "a\rb\nd\n".into(),
    };
    assert_eq!(patch.apply("typed\r.\na\rb\nc\n"), "typed\r.\na\rb\nd\n");
}

fn edited(old: &str, new: &str) -> String {
    let mut text = String::new();
    let mut copied = 0;
    for edit in diff::edits(old, new) {
        text.extend([&old[copied..edit.span.start], &edit.text]);
        copied = edit.span.end;
    }
    text + &old[copied..]
}

/// An exact shortest diff of these takes time that is quadratic in their length.
#[test]
fn long_texts_with_little_in_common_are_compared() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || -> String {
        (0..50_000)
            .map(|_| format!("{}\n", random.u32(..20_000)))
            .collect()
    };
    let old = text();
    let new = text();

    assert!(edited(&old, &new) == new);
}

proptest! {
    #[test]
    fn edits_are_exact_for_any_line_ends(old in "[aéè\0\r\n]{0,24}", new in "[aéè\0\r\n]{0,24}") {
        prop_assert_eq!(edited(&old, &new), new);
    }
}
