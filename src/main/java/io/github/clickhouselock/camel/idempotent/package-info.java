/** Internal: the workings of the idempotent repository. Not a supported API. */
@NullMarked
package io.github.clickhouselock.camel.idempotent;

import org.jspecify.annotations.NullMarked;
