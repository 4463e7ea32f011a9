// SPDX-License-Identifier: GPL-2.0
// Lets root add a certificate to a keyring of the kernel, as enrolling it in
// the firmware would. It is only for verify's guests.
#include <linux/err.h>
#include <linux/key.h>
#include <linux/module.h>

static int serial;
module_param(serial, int, 0);

static int __init open_keyring_init(void)
{
	key_ref_t keyring = lookup_user_key(serial, 0, KEY_NEED_SEARCH);

	if (IS_ERR(keyring))
		return PTR_ERR(keyring);
	key_ref_to_ptr(keyring)->restrict_link = NULL;
	key_ref_put(keyring);
	return 0;
}
module_init(open_keyring_init);
MODULE_DESCRIPTION("Lifts a keyring's restriction");
MODULE_LICENSE("GPL");
