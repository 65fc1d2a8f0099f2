// The pictures that the address asks for: hits, or the library if nothing is asked for.

import { START, writeAddress } from "../core/address.js";
import { post } from "../core/api.js";
import { request } from "../core/requests.js";
import { state } from "../core/state.js";
import { kindOf, queryOf, takesContext, titleOf } from "../search/query.js";

export const PAGE = 60;

const REMEMBERED = 12; // listings, so that Back needs no request
const LONG_STEP = 20 * PAGE;

/**
 * By key: {key, address, title, query, items, ...}. A listing carries its own title and query, so
 * that while the next one loads, or after that has failed, the page still shows one whole search.
 */
const listings = new Map();

function keyOf(address) {
  const { pages, open, why, compare, review, keep, skip } = START;
  const asked = kindOf(address)
    ? { ...address, pages, open, why, compare, review, keep, skip }
    : { ...START, where: address.where };
  return writeAddress(asked) + titleOf(address);
}

async function newListing(address, signal) {
  const query = kindOf(address) && (await queryOf(address, signal));
  const { count } = state.collection;
  return {
    key: keyOf(address),
    address,
    title: titleOf(address),
    query,
    items: [],
    offset: 0,
    ended: false,
    total: null,
    madeAtCount: count,
  };
}

async function nextHits({ address, query, offset }, k, signal) {
  const options = {
    where: address.where,
    max_distance: address.max,
    group_by: address.group,
    context: address.context && takesContext(address),
    exact: address.exact || offset + k > state.collection.max_hits, // a shortlist reaches no further
  };
  return {
    items: await post(
      "search",
      { ...query, ...options, k, offset, palettes: true, near_misses: true },
      signal,
    ),
  };
}

const nextRows = ({ address, offset }, limit, signal) =>
  post("items", { where: address.where, order_by: "picture.taken", limit, offset }, signal);

async function load(address, signal) {
  const key = keyOf(address);
  const old = listings.get(key);
  const isShown = old === state.requests.get("listing")?.value;
  const listing =
    old && (isShown || old.madeAtCount === state.collection.count)
      ? old
      : await newListing(address, signal);
  while (!listing.ended && listing.offset < address.pages * PAGE) {
    // The first pages come as they did for Show more. A link to a very long listing takes long steps.
    const size =
      listing.offset < 10 * PAGE
        ? PAGE
        : Math.min(address.pages * PAGE - listing.offset, LONG_STEP);
    const { items, count = null } = await (listing.query ? nextHits : nextRows)(
      listing,
      size,
      signal,
    );
    // Rows that were added meanwhile shift the pages, so one can come twice.
    const seen = new Set(listing.items.map(({ id }) => id));
    listing.items.push(...items.filter(({ id }) => !seen.has(id)));
    listing.offset += items.length;
    Object.assign(listing, {
      total: count,
      ended: items.length < size || listing.offset === count,
    });
  }
  listings.delete(key);
  listings.set(key, listing);
  if (listings.size > REMEMBERED) listings.delete(listings.keys().next().value);
  return listing;
}

/** The request for the address's listing. Unless it `isCurrent`, its value is an earlier search's. */
export function listingRequest() {
  const { address } = state;
  const asked = request("listing", [keyOf(address), address.pages], (signal) =>
    load(address, signal),
  );
  return { ...asked, isCurrent: asked.value?.key === keyOf(address) };
}

/** Ask again, for a collection that has changed. */
export function refresh() {
  listings.clear();
  listingRequest().retry();
}
