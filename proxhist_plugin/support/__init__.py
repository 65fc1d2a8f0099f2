"""Tools that know nothing of pictures: vector instructions, threads and checksums."""
