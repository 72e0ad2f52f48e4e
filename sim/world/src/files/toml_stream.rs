//! A pull parser for TOML that holds only numbers, lists and tables. It assumes `\n` line ends.
//!
//! The `toml` crate builds a tree of about 70 bytes for each byte of a list of numbers, which a
//! large world cannot afford. This reads from that crate's lexer, and keeps nothing.

use std::fmt::Display;
use std::iter::Peekable;

use sidestep_formats::FormatError;
use sidestep_formats::error::{Result, listed, shortened};
use sidestep_formats::text::Text;
use toml_parser::decoder::ScalarKind;
use toml_parser::lexer::{Lexer, Token, TokenKind};
use toml_parser::{ParseError, Raw, Source};

/// Each method takes one piece of the file, and the spaces and comments before it.
pub(super) struct TomlStream<'a> {
    text: &'a Text,
    tokens: Peekable<Lexer<'a>>,
}

/// The keys that a table may have. Each may come once.
pub(super) struct Keys {
    known: &'static [&'static str],
    seen: Vec<&'static str>,
}

impl Keys {
    pub fn new(known: &'static [&'static str]) -> Self {
        Self { known, seen: Vec::new() }
    }

    pub fn has_seen(&self, key: &str) -> bool {
        self.seen.contains(&key)
    }

    fn admit(&mut self, key: &str) -> std::result::Result<&'static str, String> {
        let Some(&key) = self.known.iter().find(|&&known| known == key) else {
            let known = listed(self.known.iter().copied());
            return Err(format!("unknown field `{}`, expected one of {known}", shortened(key)));
        };
        if self.has_seen(key) {
            return Err(format!("`{key}` appears twice"));
        }
        self.seen.push(key);
        Ok(key)
    }
}

impl<'a> TomlStream<'a> {
    pub fn new(text: &'a Text) -> Self {
        Self { text, tokens: Source::new(&text.text).lex().peekable() }
    }

    /// A fault at an [offset](Self::offset).
    pub fn error_at(&self, offset: usize, cause: impl Display) -> FormatError {
        self.text.error_at(offset, cause)
    }

    /// Where the next piece begins.
    pub fn offset(&mut self) -> usize {
        self.peek().span().start()
    }

    /// Takes `key = value` lines up to the next header or the end. `value` takes each value.
    pub fn lines(
        &mut self,
        keys: &mut Keys,
        mut value: impl FnMut(&mut Self, &str) -> Result<()>,
    ) -> Result<()> {
        self.skip_line_ends();
        while !matches!(self.peek().kind(), TokenKind::LeftSquareBracket | TokenKind::Eof) {
            let key = self.key_and_equals(keys)?;
            value(self, key)?;
            self.end_line()?;
        }
        Ok(())
    }

    /// Takes a header, unless the file has ended: `[[list]]`, or that of one of `tables`.
    pub fn header(
        &mut self,
        list: &'static str,
        tables: &mut Keys,
    ) -> Result<Option<&'static str>> {
        if self.peek().kind() == TokenKind::Eof {
            return Ok(None);
        }
        let offset = self.offset();
        let depth = (0..2).take_while(|_| self.take(TokenKind::LeftSquareBracket)).count();
        let name = self.key()?;
        let is_closed = (0..depth).all(|_| self.take(TokenKind::RightSquareBracket));
        let name = match depth {
            1 if is_closed && tables.known.contains(&name.as_str()) => tables.admit(&name),
            2 if is_closed && name == list => Ok(list),
            _ => {
                Err(format!("the headers are `[[{list}]]` and `[{}]`", tables.known.join("]`, `[")))
            }
        };
        let name = name.map_err(|cause| self.error_at(offset, cause))?;
        self.end_line().map(|()| Some(name))
    }

    /// Takes `{ key = value, … }`. `value` takes each value.
    pub fn inline_table(
        &mut self,
        keys: &mut Keys,
        mut value: impl FnMut(&mut Self, &str) -> Result<()>,
    ) -> Result<()> {
        self.expect(TokenKind::LeftCurlyBracket, "a table in `{` and `}`")?;
        self.items(TokenKind::RightCurlyBracket, "`,` or `}`", |stream| {
            let key = stream.key_and_equals(keys)?;
            value(stream, key)
        })
    }

    /// Takes `[item, …]`, and collects what `item` makes of each.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut list = Vec::new();
        self.expect(TokenKind::LeftSquareBracket, "a list in `[` and `]`")?;
        self.items(TokenKind::RightSquareBracket, "`,` or `]`", |stream| {
            item(stream).map(|item| list.push(item))
        })?;
        Ok(list)
    }

    /// Takes an integer or a float.
    pub fn number(&mut self) -> Result<f32> {
        // The lexer splits a float at its point.
        let is_part = |token: &Token| matches!(token.kind(), TokenKind::Atom | TokenKind::Dot);
        let first = self.peek();
        if !is_part(&first) {
            return Err(self.unexpected("a number"));
        }
        let parts = std::iter::from_fn(|| self.tokens.next_if(is_part));
        let span = parts.fold(first.span(), |span, part| span.append(part.span()));
        let word = &self.text.text[span.start()..span.end()];
        let (mut digits, mut fault) = (std::borrow::Cow::from(""), None::<ParseError>);
        let kind = Raw::new_unchecked(word, None, span).decode_scalar(&mut digits, &mut fault);
        let number = match kind {
            ScalarKind::Float => digits.parse::<f64>().ok().map(|it| it as f32),
            ScalarKind::Integer(radix) => {
                i64::from_str_radix(&digits, radix.value()).ok().map(|it| it as f32)
            }
            _ => None,
        };
        number.filter(|_| fault.is_none()).ok_or_else(|| {
            self.error_at(span.start(), format!("`{}` is not a TOML number", shortened(word)))
        })
    }

    fn items(
        &mut self,
        close: TokenKind,
        after_item: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        loop {
            self.skip_line_ends();
            if self.take(close) {
                return Ok(());
            }
            item(self)?;
            self.skip_line_ends();
            if !self.take(TokenKind::Comma) {
                return self.expect(close, after_item);
            }
        }
    }

    fn key(&mut self) -> Result<String> {
        let token = self.peek();
        if token.kind() != TokenKind::Atom && token.kind().encoding().is_none() {
            return Err(self.unexpected("a key"));
        }
        self.tokens.next();
        let (mut key, mut fault) = (String::new(), None::<ParseError>);
        let raw = Source::new(&self.text.text).get(token).expect("the token is of this text");
        raw.decode_key(&mut key, &mut fault);
        fault.map_or(Ok(key), |it| Err(self.error_at(token.span().start(), it.description())))
    }

    fn key_and_equals(&mut self, keys: &mut Keys) -> Result<&'static str> {
        let offset = self.offset();
        let key = keys.admit(&self.key()?).map_err(|cause| self.error_at(offset, cause))?;
        self.expect(TokenKind::Equals, "`=`").map(|()| key)
    }

    fn end_line(&mut self) -> Result<()> {
        if self.peek().kind() != TokenKind::Eof {
            self.expect(TokenKind::Newline, "the end of the line")?;
        }
        self.skip_line_ends();
        Ok(())
    }

    fn skip_line_ends(&mut self) {
        while self.take(TokenKind::Newline) {}
    }

    fn peek(&mut self) -> Token {
        let is_blank = |it: &Token| matches!(it.kind(), TokenKind::Whitespace | TokenKind::Comment);
        while self.tokens.next_if(is_blank).is_some() {}
        *self.tokens.peek().expect("the token that ends the file is never taken")
    }

    fn take(&mut self, kind: TokenKind) -> bool {
        self.peek().kind() == kind && self.tokens.next().is_some()
    }

    fn expect(&mut self, kind: TokenKind, expected: &str) -> Result<()> {
        if self.take(kind) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    fn unexpected(&mut self, expected: &str) -> FormatError {
        let (token, text) = (self.peek(), &self.text.text);
        let found = match token.kind() {
            TokenKind::Eof => "the end of the file".into(),
            TokenKind::Newline => "the end of the line".into(),
            _ => format!("`{}`", shortened(&text[token.span().start()..token.span().end()])),
        };
        self.error_at(token.span().start(), format!("expected {expected}, but found {found}"))
    }
}
