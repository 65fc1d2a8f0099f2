def ids(hits):
    return [hit.id for hit in hits]
