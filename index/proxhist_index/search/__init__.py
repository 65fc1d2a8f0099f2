"""Search: the kinds of query, and shortlist then rerank, written once above all stores."""
