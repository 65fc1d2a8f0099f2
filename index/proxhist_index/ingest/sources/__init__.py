"""Where rows come from: given pictures, folders, manifests and archives."""
