//! The layout of `.fis`: `[Sections]` of `Key=value` lines.

use std::fmt::Display;

use indexmap::IndexMap;

use crate::error::{Result, shortened};
use crate::rules::Checked;
use crate::rules::numbers::{number, numbers};
use crate::text::Text;

pub(super) struct Section<'a> {
    pub heading: &'a str,
    pub lines: Vec<&'a str>,
}

/// The sections, by their names in lower case.
pub(super) fn sections(text: &Text) -> Result<IndexMap<String, Section<'_>>> {
    let mut sections: IndexMap<String, Section> = IndexMap::new();
    let lines = text.text.lines().map(str::trim);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with(['%', '#'])) {
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let section = Section { heading: line, lines: Vec::new() };
            if sections.insert(name.replace(' ', "").to_lowercase(), section).is_some() {
                return Err(text.error_on(line, format!("{} comes twice", shortened(line))));
            }
        } else if let Some((_, section)) = sections.last_mut() {
            section.lines.push(line);
        } else {
            let cause = format!("expected [System], but found `{}`", shortened(line));
            return Err(text.error_on(line, cause));
        }
    }
    Ok(sections)
}

/// The keys of a section that are still to be read.
pub(super) struct Fields<'a> {
    text: &'a Text,
    pub heading: &'a str,
    /// Each key as it is written, and its value, by the key in lower case.
    fields: IndexMap<String, (&'a str, &'a str)>,
}

impl<'a> Fields<'a> {
    pub fn new(text: &'a Text, Section { heading, lines }: Section<'a>) -> Result<Self> {
        let mut fields = IndexMap::new();
        for line in lines {
            let fault = |cause| text.error_on(line, format!("`{}` {cause}", shortened(line)));
            let (key, value) = line.split_once('=').ok_or_else(|| fault("is not `Key=value`"))?;
            if fields.insert(key.trim().to_lowercase(), (key.trim(), value.trim())).is_some() {
                return Err(fault("repeats a key"));
            }
        }
        Ok(Self { text, heading, fields })
    }

    pub fn take(&mut self, key: &str) -> Option<&'a str> {
        self.fields.swap_remove(&key.to_lowercase()).map(|(_, value)| value)
    }

    /// Parses a key's unquoted value with `read`. Returns `None` if it is absent or empty.
    pub fn read<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&str) -> Checked<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.take(key).filter(|value| !unquoted(value).is_empty()) else {
            return Ok(None);
        };
        read(&unquoted(value)).map(Some).map_err(self.text.fault_on(value))
    }

    /// Checks a count that the file states, which detects a truncated file.
    pub fn check_count(&mut self, key: &str, found: usize) -> Result<()> {
        let check = |stated: &str| match number(stated)? == found as f64 {
            true => Ok(()),
            false => Err(format!("{key} is {}, but the file has {found}", shortened(stated))),
        };
        self.read(key, check).map(drop)
    }

    pub fn missing(&self, key: impl Display) -> crate::FormatError {
        self.text.error_on(self.heading, format!("{} has no {key}", shortened(self.heading)))
    }

    pub fn unread(&self) -> impl Iterator<Item = &'a str> {
        self.fields.values().map(|&(key, _)| key)
    }
}

/// A MATLAB string, in which a quote is doubled.
pub(super) fn unquoted(value: &str) -> String {
    let between = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    between('\'').or_else(|| between('"')).unwrap_or(value).replace("''", "'")
}

/// The numbers of `[1 2 3]` or `[1, 2, 3]`.
pub(super) fn vector(text: &str) -> Checked<Vec<f64>> {
    numbers(&text.replace(['[', ']', ',', ';'], " "))
}
