//! Topic namespaces, which separate one robot's topics from another's.

/// A topic's name without its last component, and with no slash at either end.
pub fn of(topic: &str) -> &str {
    topic.trim_start_matches('/').rsplit_once('/').map_or("", |(namespace, _)| namespace)
}

/// The namespace of `topic`, and then each enclosing one. The last is the root, which is empty.
pub fn enclosing(topic: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(of(topic)), |inner| (!inner.is_empty()).then(|| of(inner)))
}

/// Whether `topic` lies in `namespace`, at any depth.
pub fn holds(namespace: &str, topic: &str) -> bool {
    enclosing(topic).any(|outer| outer == namespace)
}

/// The last component of a topic's or a frame's name.
pub fn bare(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, word)| word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_holds_whole_words_only() {
        assert_eq!(Vec::from_iter(enclosing("/fleet/r1/scan")), ["fleet/r1", "fleet", ""]);
        assert_eq!(Vec::from_iter(enclosing("scan")), [""]);
        assert!(holds("r1", "/r1/front/scan") && !holds("r1", "/r10/scan"));
    }
}
