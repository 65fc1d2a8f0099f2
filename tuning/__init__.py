"""Makes every fitted table that the package ships. See docs/ranking.md."""
