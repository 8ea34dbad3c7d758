//! Results by key, for work that several tasks may ask for at once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use tokio::sync::OnceCell;

/// Callers that ask at the same time share one piece of work.
pub struct SharedCache<T>(RefCell<HashMap<String, Rc<OnceCell<T>>>>);

impl<T> Default for SharedCache<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> SharedCache<T> {
    pub async fn get(&self, key: String, work: impl Future<Output = T>) -> T {
        let cell = Rc::clone(self.0.borrow_mut().entry(key).or_default());
        cell.get_or_init(|| work).await.clone()
    }
}
