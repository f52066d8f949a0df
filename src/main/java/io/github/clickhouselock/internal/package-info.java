/** Internal: small pieces that the client and its adapters share. Not a supported API. */
@NullMarked
package io.github.clickhouselock.internal;

import org.jspecify.annotations.NullMarked;
