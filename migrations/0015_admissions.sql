-- A search finds those whom a document lets in, so these scopes' words are gathered again.
DELETE FROM scope_words WHERE scope LIKE 'arn:%';
