//! Searching and paging lists. A cursor is the key of the last item shown.

use crate::Result;
use api::{List, ListQuery, Problem};

pub struct Pager {
    needle: String,
    after: Option<String>,
    limit: usize,
}

impl Pager {
    pub fn new(query: &ListQuery) -> Result<Self> {
        let needle = query.q.as_deref().unwrap_or_default().trim().to_lowercase();
        Ok(Self { needle, after: query.cursor.clone(), limit: limit(query.limit)? })
    }

    /// For a list whose cursor is not the key that is searched.
    pub fn searching(query: &ListQuery) -> Result<Self> {
        Ok(Self { after: None, ..Self::new(query)? })
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Whether an item belongs on this page or a later one. Its key is searched too.
    pub fn wants(&self, key: &str, texts: &[&str]) -> bool {
        let holds = |text: &&str| text.to_lowercase().contains(&self.needle);
        self.after.as_deref().is_none_or(|after| key > after)
            && (self.needle.is_empty() || holds(&key) || texts.iter().any(holds))
    }

    /// `items` rise by key, and are only made as far as the page needs them.
    pub fn page<T>(&self, items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> String) -> List<T> {
        self.page_of_lists(items, |_| 0, key)
    }

    /// Like `page`, for items that each hold a list. The page ends early once those are long together.
    pub fn page_of_lists<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        length: impl Fn(&T) -> usize,
        key: impl Fn(&T) -> String,
    ) -> List<T> {
        const MOST_ENTRIES: usize = 50_000;
        let mut items = items.into_iter();
        let mut page = Vec::new();
        let mut entries = 0;
        while page.len() < self.limit
            && entries < MOST_ENTRIES
            && let Some(item) = items.next()
        {
            entries += length(&item);
            page.push(item);
        }
        List { next: items.next().and(page.last()).map(key), items: page }
    }
}

/// A page of a list that is ordered by weight, so its cursor counts the items before it.
pub struct Ranked {
    skipped: usize,
    limit: usize,
}

/// The search alone, and the page.
pub fn ranked(query: &ListQuery) -> Result<(Pager, Ranked)> {
    let skipped =
        query.cursor.as_deref().map_or(Ok(0), str::parse).map_err(|_| Problem::bad_field("cursor", BAD_CURSOR))?;
    Ok((Pager::searching(query)?, Ranked { skipped, limit: limit(query.limit)? }))
}

impl Ranked {
    pub fn cut<R, T>(&self, rows: impl Iterator<Item = R>, view: impl FnMut(R) -> Option<T>) -> List<T> {
        cut(rows.skip(self.skipped).filter_map(view), self.limit, |_| {
            self.skipped.saturating_add(self.limit).to_string()
        })
    }
}

pub fn limit(given: Option<usize>) -> Result<usize> {
    match given.unwrap_or(ListQuery::DEFAULT_LIMIT) {
        limit @ 1..=ListQuery::MAX_LIMIT => Ok(limit),
        _ => Err(Problem::bad_field("limit", format!("`limit` is from 1 to {}.", ListQuery::MAX_LIMIT))),
    }
}

pub fn cut<T>(items: impl IntoIterator<Item = T>, limit: usize, key: impl Fn(&T) -> String) -> List<T> {
    let mut items = items.into_iter();
    let page: Vec<_> = items.by_ref().take(limit).collect();
    List { next: items.next().and(page.last()).map(key), items: page }
}

pub const BAD_CURSOR: &str = "`cursor` is not the `next` of a page of this list.";
