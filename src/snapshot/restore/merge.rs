//! A three-way merge of lines, on bytes.
//!
//! Git's merge, and the crates that follow it, give up on edits to neighbouring lines. Fixing the
//! line below the agent's is just what users do, so here only edits to the same lines conflict.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::text::Charset;

/// Past this the diff is coarser, which can only make a conflict of what might have merged.
const TIME_LIMIT: Duration = Duration::from_secs(2);

#[derive(PartialEq)]
struct Edit<'a> {
    replaces: Range<usize>,
    lines: &'a [&'a [u8]],
}

/// Joins the edits that `ours` and `theirs` each made to `base`. `None` for a conflict, and for binary data.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let charset = Charset::detect(base)?;
    let is_utf16 = charset.encoding.output_encoding() != charset.encoding;
    if !is_utf16 {
        return merge_lines(base, ours, theirs).filter(|merged| !merged.contains(&0));
    }
    let text = |bytes: &[u8]| {
        Some(charset.decode(bytes).into_owned()).filter(|text| charset.encode(text).is_ok_and(|again| again == bytes))
    };
    let merged = merge_lines(text(base)?.as_bytes(), text(ours)?.as_bytes(), text(theirs)?.as_bytes())?;
    charset.encode(&String::from_utf8(merged).ok()?).ok()
}

fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let [base, ours, theirs] =
        [base, ours, theirs].map(|all| all.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    let mut edits: Vec<_> = edits(&base, &ours).into_iter().chain(edits(&base, &theirs)).collect();
    edits.sort_by_key(|edit| (edit.replaces.start, edit.replaces.end));
    edits.dedup();
    // Two insertions at one place have no order.
    let clash = |pair: &[Edit]| pair[1].replaces.start < pair[0].replaces.end || pair[0].replaces == pair[1].replaces;
    if edits.windows(2).any(clash) {
        return None;
    }
    let mut lines = Vec::<&[u8]>::new();
    let mut next = 0;
    for edit in &edits {
        lines.extend(base[next..edit.replaces.start].iter().chain(edit.lines));
        next = edit.replaces.end;
    }
    lines.extend(&base[next..]);
    lines.iter().rev().skip(1).all(|line| line.ends_with(b"\n")).then(|| lines.concat())
}

fn edits<'a>(base: &[&'a [u8]], side: &'a [&'a [u8]]) -> Vec<Edit<'a>> {
    let mut ranges: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    let operations = capture_diff_slices_deadline(Algorithm::Myers, base, side, Some(Instant::now() + TIME_LIMIT));
    let (mut old_at, mut new_at) = (0, 0);
    for operation in operations {
        let (old, new) = (old_at..old_at + operation.old_range().len(), new_at..new_at + operation.new_range().len());
        (old_at, new_at) = (old.end, new.end);
        match ranges.last_mut() {
            _ if operation.tag() == DiffTag::Equal => {}
            Some(last) if last.0.end == old.start => (last.0.end, last.1.end) = (old.end, new.end),
            _ => ranges.push((old, new)),
        }
    }
    ranges.into_iter().map(|(replaces, new)| Edit { replaces, lines: &side[new] }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_edits_to_the_same_lines_conflict() {
        let cases = [
            ("a\nb\nc\n", "A\nb\nc\n", "a\nB\nc\n", Some("A\nB\nc\n")),
            ("a\nb\n", "a\nb\nc\n", "a\nB\n", Some("a\nB\nc\n")),
            ("a\nb\n", "a\nb\nc\n", "a\n", Some("a\nc\n")),
            ("a\r\nb\nc", "A\r\nb\nc", "a\r\nb\nC", Some("A\r\nb\nC")),
            ("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", Some("A\nb\nC\n")),
            ("a\nb\n", "A\nb\n", "α\nb\n", None),
            ("a\nb\n", "a\nx\nb\n", "a\ny\nb\n", None),
            ("a\nb\nc\n", "a\nx\nb\nc\n", "c\n", None),
            ("a\nb\n", "a\nb\nc\n", "a\nb", None),
        ];
        for (base, ours, theirs, expected) in cases {
            for (ours, theirs) in [(ours, theirs), (theirs, ours)] {
                let merged = merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes());
                assert_eq!(merged.as_deref(), expected.map(str::as_bytes), "{base:?} {ours:?} {theirs:?}");
            }
        }
    }

    #[test]
    fn every_encoding_merges_in_its_own_bytes_and_binary_data_does_not() {
        for (encoding, bom) in [(encoding_rs::GBK, false), (encoding_rs::UTF_16LE, true), (encoding_rs::UTF_16BE, true)]
        {
            let bytes = |text| Charset { encoding, bom }.encode(text).unwrap();
            let merged = merge(&bytes("上限\r\n库存\r\n"), &bytes("下限\r\n库存\r\n"), &bytes("上限\r\n上架\r\n"));
            assert_eq!(merged, Some(bytes("下限\r\n上架\r\n")));
        }
        assert_eq!(merge(b"\0\x01a\nb\nc\n", b"\0\x01A\nb\nc\n", b"\0\x01a\nb\nC\n"), None);
    }
}
