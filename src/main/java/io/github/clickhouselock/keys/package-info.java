/** Not API. Finished keys, as the API and the idempotent repository use them. */
@NullMarked
package io.github.clickhouselock.keys;

import org.jspecify.annotations.NullMarked;
