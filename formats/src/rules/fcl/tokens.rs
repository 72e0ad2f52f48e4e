//! The tokeniser of `.fcl`.

use crate::FormatError;
use crate::error::{Result, listed, shortened};
use crate::rules::numbers::number;
use crate::text::Text;

/// How each kind of comment opens and closes.
const COMMENTS: [(&str, &str); 4] = [("(*", "*)"), ("/*", "*/"), ("//", "\n"), ("#", "\n")];
const MARKS: [&str; 8] = [":=", "..", ":", ";", "(", ")", ",", "|"];

/// The same file with comments removed. Line numbers are preserved.
pub(super) fn without_comments(file: &Text) -> Result<Text> {
    let (mut text, mut rest) = (String::new(), file.text.as_str());
    while let Some(letter) = rest.chars().next() {
        let Some((open, close)) = COMMENTS.into_iter().find(|(open, _)| rest.starts_with(open))
        else {
            text.push(letter);
            rest = &rest[letter.len_utf8()..];
            continue;
        };
        let length = match rest[open.len()..].find(close) {
            Some(inside) => open.len() + inside + close.len(),
            None if close == "\n" => rest.len(),
            None => return Err(file.error_on(rest, "this comment is never closed")),
        };
        text.push(' ');
        text.extend(rest[..length].matches('\n'));
        rest = &rest[length..];
    }
    Ok(Text { path: file.path.clone(), text })
}

#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    pub text: &'a Text,
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a Text) -> Self {
        Self { text, rest: text.text.trim_end() }
    }

    /// The next token, which is empty at the end of the file.
    pub fn peek(&self) -> &'a str {
        let rest = self.rest.trim_start();
        let mark = |at: usize| MARKS.into_iter().find(|mark| rest[at..].starts_with(mark));
        let is_end = |&(at, letter): &(usize, char)| {
            !letter.is_alphanumeric() && (letter.is_whitespace() || mark(at).is_some())
        };
        match rest.char_indices().find(is_end) {
            Some((0, _)) => &rest[..mark(0).map_or(0, str::len)],
            Some((length, _)) => &rest[..length],
            None => rest,
        }
    }

    pub fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest.trim_start()[token.len()..];
        token
    }

    pub fn take(&mut self, keyword: &str) -> bool {
        self.peek().eq_ignore_ascii_case(keyword) && !self.next().is_empty()
    }

    /// Takes one of `keywords`.
    pub fn expect(&mut self, keywords: &[&'static str]) -> Result<&'static str> {
        let found = keywords.iter().find(|keyword| self.take(keyword));
        found.copied().ok_or_else(|| match keywords {
            [only] => self.unexpected(&format!("`{only}`")),
            _ => self.unexpected(&format!("one of {}", listed(keywords.iter().copied()))),
        })
    }

    pub fn name(&mut self) -> Result<&'a str> {
        match self.peek() {
            token if token.is_empty() || MARKS.contains(&token) => Err(self.unexpected("a name")),
            _ => Ok(self.next()),
        }
    }

    pub fn number(&mut self) -> Result<f64> {
        let value = number(self.peek()).map_err(|_| self.unexpected("a number"))?;
        self.next();
        Ok(value)
    }

    /// Takes all that comes before the first of `ends`, or before the end of the file.
    pub fn until(&mut self, ends: &[&str]) -> &'a str {
        let start = self.rest.trim_start();
        self.rest = start;
        loop {
            let mut ahead = *self;
            let token = ahead.next();
            if token.is_empty() || ends.iter().any(|end| token.eq_ignore_ascii_case(end)) {
                return &start[..start.len() - self.rest.len()];
            }
            *self = ahead;
        }
    }

    /// Skips a block's name, which is the rest of its line, up to any of `keywords`.
    pub fn skip_title(&mut self, keywords: &[&str]) {
        let is_title = |token: &str| {
            !token.is_empty() && !keywords.iter().any(|word| token.eq_ignore_ascii_case(word))
        };
        while !self.rest.trim_start_matches([' ', '\t']).starts_with('\n') && is_title(self.peek())
        {
            self.next();
        }
    }

    fn unexpected(&self, expected: &str) -> FormatError {
        let cause = match self.peek() {
            "" => format!("expected {expected}, but the file ends"),
            token => format!("expected {expected}, but found `{}`", shortened(token)),
        };
        self.text.error_on(self.peek(), cause)
    }
}
